//! The headers under kernels/cpu, which the library carries.

macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../../../kernels/cpu/", $path)))),*]
    };
}

/// Paths and texts. Every source starts with prelude/prelude.h, and finds include/ as `<name>`.
pub const FILES: &[(&str, &str)] = embed![
    "prelude/atomics.h",
    "prelude/entry.h",
    "prelude/hooks.h",
    "prelude/integers.h",
    "prelude/library.h",
    "prelude/math.h",
    "prelude/narrow_float.h",
    "prelude/narrow_rounding.h",
    "prelude/prelude.h",
    "prelude/rounding.h",
    "prelude/threads.h",
    "prelude/vectors.h",
    "prelude/warp.h",
    "include/cooperative_groups.h",
    "include/cuda_bf16.h",
    "include/cuda_fp16.h",
    "include/math_constants.h",
];

/// Texts that go by several names. The empty one stands for what the prelude has declared.
pub const ALIASES: &[(&str, &[&str])] = &[
    (
        "#include <cooperative_groups.h>\n",
        &[
            "cooperative_groups/memcpy_async.h",
            "cooperative_groups/reduce.h",
            "cooperative_groups/scan.h",
        ],
    ),
    (
        // What NVRTC is given, so that a source that compiles here compiles there.
        include_str!("../../compile/nvrtc/standard.cuh"),
        &[
            "cfloat", "climits", "cmath", "cstddef", "cstdint", "cstdio", "float.h", "limits.h",
            "math.h", "stdint.h",
        ],
    ),
    (
        "",
        &[
            "assert.h",
            "cassert",
            "cstdlib",
            "cstring",
            "cuda.h",
            "cuda_runtime.h",
            "cuda_runtime_api.h",
            "device_atomic_functions.h",
            "device_functions.h",
            "device_launch_parameters.h",
            "stdbool.h",
            "stddef.h",
            "stdio.h",
            "stdlib.h",
            "string.h",
            "vector_functions.h",
            "vector_types.h",
        ],
    ),
];
