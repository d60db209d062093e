//! Cuprite's JNI entry points.
