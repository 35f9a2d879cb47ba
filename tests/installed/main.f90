program main
  use kernels
  real :: a(8, 8) = 1, c(8, 8)
  call square(a, a, c, kernels_allocate(square_scratch_bytes()))
  if (any(c /= 8)) error stop "wrong"
end program
