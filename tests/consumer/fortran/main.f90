! Calls the kernels of model.csv and vision.csv, and counts their wrong results.
! Small whole numbers make every sum exact, in any order.
program main
  use, intrinsic :: iso_c_binding
  use kernels
  use vision
  implicit none

  if (.not. (kernels_supported() .and. vision_supported())) error stop "this CPU is too old"
  print "(a, i0, a)", "update: ", check_update(), " wrong"
  print "(a, i0, a)", "layer: ", check_layer(), " wrong"
  print "(a, i0, a)", "bytes: ", check_bytes(), " wrong"
  print "(a, i0, a)", "convolution: ", check_convolution(), " wrong"

contains

  function numbers(count)
    integer, intent(in) :: count
    integer :: numbers(count)
    real :: draws(count)
    call random_number(draws)
    numbers = int(9 * draws) - 4
  end function

  ! A call of dgemm on blocks of larger arrays. The kernel takes B first, and m is its n.
  integer function check_update() result(wrong)
    integer(c_size_t), parameter :: m = 9, lda = 12, ldb = 7, ldc = 11
    real(c_double) :: a(lda, 5), b(ldb, 6), c(ldc, 6), expected(ldc, 6)
    type(c_ptr) :: scratch
    a = reshape(numbers(size(a)), shape(a))
    b = reshape(numbers(size(b)), shape(b))
    c = reshape(numbers(size(c)), shape(c))
    expected = c
    expected(2:m + 1, :) = 2 * matmul(a(:m, :), b(:5, :)) - c(2:m + 1, :)

    scratch = kernels_allocate(update_scratch_bytes(m))
    call update(b, a, c(2, 1), scratch, m, ldb, lda, ldc, alpha=2d0, beta=-1d0)
    call kernels_free(scratch)
    wrong = count(abs(c - expected) > 0)
  end function

  ! Packed weights of bf16 and a bias, part by part.
  integer function check_layer() result(wrong)
    integer(c_size_t), parameter :: m = 13
    real(c_float) :: a(24, m), weights(40, 24), bias(40), c(40, m)
    integer(c_int16_t) :: halves(2, size(weights))
    integer(c_size_t) :: part
    type(c_ptr) :: packed, scratch
    a = reshape(numbers(size(a)), shape(a))
    weights = reshape(numbers(size(weights)), shape(weights))
    bias = numbers(size(bias))
    halves = reshape(transfer(weights, halves), shape(halves))

    packed = kernels_allocate(layer_packed_b_bytes())
    scratch = kernels_allocate(layer_scratch_bytes(m))
    call layer_pack_b(halves(2, :), packed)
    do part = 0, layer_parts(m) - 1
      call layer_part(a, packed, c, scratch, part, bias, m)
    end do
    wrong = count(abs(c - max(matmul(weights, a) + spread(bias, 2, m), 0.0)) > 0)
    wrong = wrong + count(modulo([transfer(packed, m), transfer(scratch, m)], 64_c_size_t) /= 0)
    call kernels_free(scratch)
    call kernels_free(packed)
  end function

  ! A batch of unsigned bytes, which Fortran holds as signed ones.
  integer function check_bytes() result(wrong)
    integer(c_int8_t) :: a(4, 3, 2), b(5, 4, 2), c(5, 3, 2)
    integer :: member, sums(5, 3)
    type(c_ptr) :: scratch
    a = int(reshape(numbers(size(a)), shape(a)), c_int8_t)
    b = int(reshape(numbers(size(b)), shape(b)), c_int8_t)

    scratch = kernels_allocate(bytes_scratch_bytes())
    call bytes(a, b, c, scratch, spread(1.0_c_float, 1, 5), 3_c_int32_t)
    call kernels_free(scratch)
    wrong = 0
    do member = 1, 2
      sums = matmul(int(b(:, :, member)), modulo(int(a(:, :, member)), 256))
      wrong = wrong + count(c(:, :, member) /= min(max(sums + 3, -128), 127))
    end do
  end function

  ! NCHW reads from the right in Fortran: width, height, channels, batch.
  integer function check_convolution() result(wrong)
    integer(c_size_t), parameter :: batch = 2
    real(c_float) :: input(7, 6, 3, batch), weights(3, 2, 3, 5), output(5, 5, 5, batch)
    integer :: x, y, filter, image
    type(c_ptr) :: packed, scratch
    input = reshape(numbers(size(input)), shape(input))
    weights = reshape(numbers(size(weights)), shape(weights))

    packed = vision_allocate(vision_layer_packed_b_bytes())
    scratch = vision_allocate(vision_layer_scratch_bytes(batch))
    call vision_layer_pack_b(weights, packed)
    call vision_layer(input, packed, output, scratch, batch)
    call vision_free(scratch)
    call vision_free(packed)
    do concurrent (x=1:5, y=1:5, filter=1:5, image=1:2)
      output(x, y, filter, image) = output(x, y, filter, image) &
        - sum(input(x:x + 2, y:y + 1, :, image) * weights(:, :, :, filter))
    end do
    wrong = count(abs(output) > 0)
  end function

end program
