// The only way that a kernel reaches global memory. With CHECK_BOUNDS, a stray access is reported
// to the host and redirected to element 0.

using Index = long long;

// Laid out as `RawArray` in src/gpu/launch/cuda/mod.rs.
template <typename T>
struct Array {
  T* data;
  Index length;
  Index* stray_index;

  // Hiding how the origin's address was found lets each shift fold into its instruction.
  T* address(Index origin, Index shift, bool allowed) const {
    if (CHECK_BOUNDS && !(allowed && origin + shift >= 0 && origin + shift < length)) {
      *stray_index = origin + shift;
      return data;
    }
    T* base = data + origin;
    asm("" : "+l"(base));
    __builtin_assume(__isGlobal(base));
    return base + shift;
  }
};

// Starts a value on its way to the L2 cache.
inline void start_prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// A buffer that the launch declares it only reads.
template <typename T>
struct In {
  Array<T> array;
  T at(Index origin, Index shift, bool allowed) const {
    return __ldg(array.address(origin, shift, allowed));
  }
  T operator[](Index index) const { return at(0, index, true); }
  const T* address(Index index) const { return array.address(0, index, true); }
  void prefetch(Index index) const { start_prefetch(address(index)); }
  // The nth pair of elements.
  complex pair(Index n) const {
    return __ldg(reinterpret_cast<const complex*>(array.address(0, 2 * n, true)));
  }
};

// A buffer that the launch declares it writes.
template <typename T>
struct Out {
  Array<T> array;
  T& at(Index origin, Index shift, bool allowed) const {
    return *array.address(origin, shift, allowed);
  }
  T& operator[](Index index) const { return at(0, index, true); }
};

// The part of a buffer from `first` to `last`, indexed from `origin`.
template <typename Buffer>
struct Part {
  Buffer buffer;
  Index origin, first, last;

  bool holds(Index shift) const { return origin + shift >= first && origin + shift <= last; }
  decltype(auto) operator[](Index shift) const { return buffer.at(origin, shift, holds(shift)); }
  auto* address(Index shift) const { return buffer.array.address(origin, shift, holds(shift)); }
  void prefetch(Index shift) const { start_prefetch(address(shift)); }
};

// Holds each kernel's parameters to the access that the host orders its launches by.
template <typename A, typename B>
constexpr bool same_type = false;
template <typename A>
constexpr bool same_type<A, A> = true;
