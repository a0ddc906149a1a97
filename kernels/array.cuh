// The only way that a kernel reaches global memory. With CHECK_BOUNDS, a stray access is reported
// to the host and redirected to element 0.

using Index = long long;

// Laid out as `RawArray` in src/gpu/launch/cuda/mod.rs.
template <typename T>
struct Array {
  T* data;
  Index length;
  Index* stray_index;

  T* address(Index index, bool allowed) const {
    if (CHECK_BOUNDS && !(allowed && index >= 0 && index < length)) {
      *stray_index = index;
      return data;
    }
    return data + index;
  }
};

// A buffer that the launch declares it only reads.
template <typename T>
struct In {
  Array<T> array;
  T at(Index index, bool allowed) const { return __ldg(array.address(index, allowed)); }
  T operator[](Index index) const { return at(index, true); }
};

// A buffer that the launch declares it writes.
template <typename T>
struct Out {
  Array<T> array;
  T& at(Index index, bool allowed) const { return *array.address(index, allowed); }
  T& operator[](Index index) const { return at(index, true); }
};

// The part of a buffer from `first` to `last`, indexed from `origin`.
template <typename Buffer>
struct Part {
  Buffer buffer;
  Index origin, first, last;
  decltype(auto) operator[](Index index) const {
    return buffer.at(origin + index, origin + index >= first && origin + index <= last);
  }
};

// Holds each kernel's parameters to the access that the host orders its launches by.
template <typename A, typename B>
constexpr bool same_type = false;
template <typename A>
constexpr bool same_type<A, A> = true;
