//! Parameter types as C++ spells them, for messages.

use std::fmt;

use super::{Parameter, ParameterKind, Pointee, Scalar};

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Bool => "bool",
            Self::I8 => "char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned int",
            Self::I64 => "long long",
            Self::U64 => "unsigned long long",
            Self::Half => "half",
            Self::BFloat16 => "bfloat16",
            Self::F32 => "float",
            Self::F64 => "double",
        })
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            ParameterKind::Scalar(scalar) => write!(out, "{scalar}"),
            ParameterKind::Struct => write!(out, "a struct of {} bytes", self.bytes),
            ParameterKind::PointerOrInteger => write!(out, "a pointer or a 64-bit integer"),
            ParameterKind::Unknown => write!(out, "a value of {} bytes", self.bytes),
            ParameterKind::Pointer { target, writable } => {
                let constness = if writable { "" } else { "const " };
                match target {
                    Pointee::Scalar(scalar) => write!(out, "{constness}{scalar}*"),
                    Pointee::Vector { lane, lanes, .. } => write!(out, "{constness}{lane}{lanes}*"),
                    Pointee::Struct { bytes, .. } => {
                        write!(out, "{constness}struct of {bytes} bytes*")
                    }
                    Pointee::Any => write!(out, "{constness}void*"),
                }
            }
        }
    }
}
