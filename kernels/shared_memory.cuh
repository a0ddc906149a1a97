// A block's shared memory, and copies into it that run in the background.

// All of it, as one object. The launch must ask for at least `BYTES`.
template <typename Contents, int BYTES>
Contents& shared_memory() {
  static_assert(sizeof(Contents) <= BYTES, "the launch asks for too little shared memory");
  extern __shared__ __align__(16) char memory[];
  return *reinterpret_cast<Contents*>(memory);
}

// A thread's number, hidden from the compiler, which would otherwise hold every address that
// follows from it in registers.
template <int THREADS>
__forceinline__ int hidden(int thread) {
  asm volatile("" : "+r"(thread));
  __builtin_assume(thread >= 0 && thread < THREADS);
  return thread;
}

// NVRTC 13.0 can leave a warp split by an earlier branch at a barrier, which then lets threads
// past.
__forceinline__ void barrier() {
  __syncwarp();
  __syncthreads();
}

// Both addresses are aligned to `BYTES`. GPUs before the A100 copy at once.
template <int BYTES>
__forceinline__ void start_copy(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  const unsigned shared = __cvta_generic_to_shared(to);
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(shared), "l"(from)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(from), "n"(BYTES)
                 : "memory");
  }
#else
  memcpy(to, from, BYTES);
#endif
}

// After this a thread sees what it has copied itself.
__forceinline__ void await_own_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// A barrier, after which the block sees all that its threads have copied.
__forceinline__ void await_copies() {
  await_own_copies();
  barrier();
}
