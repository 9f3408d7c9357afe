! Two OpenMP threads take two locks in opposite order.
module grid
  use omp_lib
  integer(omp_lock_kind) :: locks(0:1)
contains
  subroutine exchange_halo(me)
    integer :: me
    call omp_set_lock(locks(me))
    !$omp barrier
    call omp_set_lock(locks(1 - me))
  end subroutine
end module

program halo
  use grid
  call omp_init_lock(locks(0))
  call omp_init_lock(locks(1))
  !$omp parallel num_threads(2)
  call exchange_halo(omp_get_thread_num())
  !$omp end parallel
end program
