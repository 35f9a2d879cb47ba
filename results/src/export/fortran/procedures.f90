  ! Whether this CPU can run the kernels.
  logical function MODULE_supported()
    MODULE_supported = &
      MODULE_target() >= 0
  end function

  ! Aligned memory for scratch or packed weights. It stops the program if there is none.
  function MODULE_allocate(bytes) result(memory)
    use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t
    integer(c_size_t), intent(in) :: bytes
    type(c_ptr) :: memory
    interface
      function posix_memalign(memory, alignment, bytes) result(status) bind(c)
        import :: c_int, c_ptr, c_size_t
        type(c_ptr), intent(out) :: memory
        integer(c_size_t), value :: alignment, bytes
        integer(c_int) :: status
      end function
    end interface
    if (posix_memalign(memory, 64_c_size_t, bytes) /= 0) error stop "out of memory for a kernel"
  end function

  ! Frees such memory, and makes the pointer null.
  subroutine MODULE_free(memory)
    use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr
    type(c_ptr), intent(inout) :: memory
    interface
      subroutine release(memory) bind(c, name="free")
        import :: c_ptr
        type(c_ptr), value :: memory
      end subroutine
    end interface
    call release(memory)
    memory = c_null_ptr
  end subroutine
