//! Learning a kernel's name and parameter types from the compiler, without parsing C++.
//!
//! A toolchain compiles the source once to find its kernels' symbols, names them with [`kernels`],
//! and compiles it again followed by [`TEMPLATE`] and a use of [`codes_type`] for each.

use std::collections::HashMap;
use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use super::{Parameter, ParameterKind, Pointee, Scalar};
use crate::{Result, error};

/// C++14 that needs no header. CUDA's vector types must be declared before it.
pub const TEMPLATE: &str = include_str!("signature.cuh");

/// A longer name stays mangled.
const MAX_NAME_BYTES: usize = 256 << 10;

const POINTER: u64 = 1 << 12;
const CONST: u64 = 1 << 13;

/// A kernel as users and C++ name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// `ns::k`, or `ns::k(float*, int)` if the name is overloaded.
    pub name: String,
    /// A constant expression, valid at the end of the source, for the kernel's address.
    pub address: String,
}

impl Named {
    pub fn instance(name: &str) -> Self {
        Self { name: name.to_owned(), address: format!("&{name}") }
    }
}

/// Names each of an image's kernel symbols, in order.
pub fn kernels<S: AsRef<str>>(symbols: &[S]) -> Vec<Named> {
    let names: Vec<String> = symbols.iter().map(|symbol| demangle(symbol.as_ref())).collect();
    let mut uses = HashMap::<&str, usize>::new();
    for name in &names {
        *uses.entry(name).or_default() += 1;
    }
    let named = |(symbol, name): (&S, &String)| match parameter_list(symbol.as_ref()) {
        // The cast also picks the kernel from among device functions and templates of its name.
        Some(list) if uses[name.as_str()] > 1 => Named {
            name: format!("{name}{list}"),
            address: format!("static_cast<void (*){list}>(&{name})"),
        },
        _ => Named::instance(name),
    };
    symbols.iter().zip(&names).map(named).collect()
}

/// `ns::k` or `sum<float, 256>` for a kernel's or variable's symbol. A C name stays as it is.
pub fn demangle(symbol: &str) -> String {
    render(symbol, &DemangleOptions::new().no_params().no_return_type())
        .unwrap_or_else(|| symbol.to_owned())
}

/// `(float const*, int)`, if the symbol tells.
pub fn parameter_list(symbol: &str) -> Option<String> {
    let whole = render(symbol, &DemangleOptions::new().no_return_type())?;
    let list = whole.strip_prefix(&demangle(symbol))?;
    list.starts_with('(').then(|| list.to_owned())
}

fn render(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // Without the prefix, a C name such as `f` would be read as a type.
    let parsed = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    let mut text = Bounded(String::new());
    parsed.structured_demangle(&mut text, options).ok()?;
    let text = text.0.replace("(anonymous namespace)::", "");
    // NVIDIA's compilers wrap what has internal linkage in a namespace of their own.
    match text.strip_prefix("_INTERNAL_").and_then(|rest| rest.split_once("::")) {
        Some((_, name)) => Some(name.to_owned()),
        None => Some(text),
    }
}

/// A symbol refers back to its own parts, so a short one can stand for terabytes of text.
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The C++ type that describes the parameters of the kernel at `address`. An object of it, built
/// with `{}`, is what [`decode_object`] reads. A symbol that has it as a template argument is
/// what [`decode_symbol`] reads.
pub fn codes_type(address: &str) -> String {
    format!("decltype(::__cuprite::__signature({address}))")
}

/// Decodes the bytes of an object of a [`codes_type`]. More bytes may follow it.
pub fn decode_object(bytes: &[u8]) -> Result<Vec<Parameter>> {
    let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    match words.next() {
        Some(count) if count <= words.len() as u64 => {
            words.take(count as usize).map(decode).collect()
        }
        _ => Err(error!(Compile, "the compiler's description of a kernel is cut short")),
    }
}

/// Decodes a mangled name that has a [`codes_type`] as its last template argument.
pub fn decode_symbol(symbol: &str) -> Result<Vec<Parameter>> {
    let unreadable = || error!(Compile, "the compiler described a kernel as {symbol}");
    let (_, arguments) = symbol.rsplit_once("6_CodesI").ok_or_else(unreadable)?;
    // Each code is mangled as `Ly<decimal>E`.
    let code = |literal: &str| literal.split_once('E')?.0.parse().ok();
    arguments.split("Ly").skip(1).map(|text| decode(code(text).ok_or_else(unreadable)?)).collect()
}

/// Decodes one parameter.
pub fn decode(code: u64) -> Result<Parameter> {
    let (bytes, alignment) = ((code >> 32) as u32, u32::from((code >> 16) as u16));
    let lanes = (code >> 8 & 0xf) as u8;
    let scalar = || {
        Ok(match (code >> 4 & 0xf, bytes / u32::from(lanes.max(1))) {
            (0, 1) => Scalar::Bool,
            (1, 1) => Scalar::I8,
            (1, 2) => Scalar::I16,
            (1, 4) => Scalar::I32,
            (1, 8) => Scalar::I64,
            (2, 1) => Scalar::U8,
            (2, 2) => Scalar::U16,
            (2, 4) => Scalar::U32,
            (2, 8) => Scalar::U64,
            (3, 4) => Scalar::F32,
            (3, 8) => Scalar::F64,
            (4, 2) => Scalar::Half,
            (5, 2) => Scalar::BFloat16,
            _ => return Err(error!(Compile, "the compiler described a parameter as {code:#x}")),
        })
    };
    let target = match code & 0xf {
        0 => Pointee::Scalar(scalar()?),
        1 => Pointee::Vector { lane: scalar()?, lanes, alignment },
        2 => Pointee::Struct { bytes, alignment },
        _ => Pointee::Any,
    };
    if code & POINTER != 0 {
        let kind = ParameterKind::Pointer { target, writable: code & CONST == 0 };
        return Ok(Parameter { kind, bytes: 8, alignment: 8 });
    }
    let kind = match target {
        Pointee::Scalar(scalar) => ParameterKind::Scalar(scalar),
        _ => ParameterKind::Struct,
    };
    Ok(Parameter { kind, bytes, alignment })
}
