// Handlers as JAX's documentation has users write them, built against jaxlib's own headers.

#include <xla/ffi/api/ffi.h>

namespace {

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;

ffi::Error scale_values(Floats x, double factor, ffi::Span<const float> offsets,
                        std::string_view label, ffi::Result<Floats> y,
                        ffi::ResultBufferR0<ffi::S32> length) {
  for (std::size_t i = 0; i < x.element_count(); ++i) {
    if (x.typed_data()[i] < 0) return ffi::Error::InvalidArgument("a negative value");
    y->typed_data()[i] = static_cast<float>(factor) * x.typed_data()[i] + offsets[i];
  }
  *length->typed_data() = static_cast<std::int32_t>(label.size());
  return ffi::Error::Success();
}

ffi::Future negate_later(ffi::ThreadPool pool, Floats x, ffi::Result<Floats> y) {
  ffi::Promise promise;
  ffi::Future future(promise);
  pool.Schedule([promise, from = x.typed_data(), to = y->typed_data(),
                 count = x.element_count()]() mutable {
    for (std::size_t i = 0; i < count; ++i) to[i] = -from[i];
    from[0] > 100 ? promise.SetError(ffi::Error::Internal("too large")) : promise.SetAvailable();
  });
  return future;
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(scale, scale_values,
                              ffi::Ffi::Bind()
                                  .Arg<Floats>()
                                  .Attr<double>("factor")
                                  .Attr<ffi::Span<const float>>("offsets")
                                  .Attr<std::string_view>("label")
                                  .Ret<Floats>()
                                  .Ret<ffi::BufferR0<ffi::S32>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(later, negate_later,
                              ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().Arg<Floats>().Ret<Floats>());
