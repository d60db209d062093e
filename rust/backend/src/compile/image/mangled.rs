//! The parameter types that a C++ kernel's mangled name spells out.

use crate::compile::{Parameter, ParameterKind, Pointee, Scalar, signature};

/// Each type as the demangler spells it, the stem of its vector types, and its size.
const SCALARS: [(&str, &str, Scalar, u32); 16] = [
    ("bool", "", Scalar::Bool, 1),
    ("char", "char", Scalar::I8, 1),
    ("signed char", "", Scalar::I8, 1),
    ("unsigned char", "uchar", Scalar::U8, 1),
    ("short", "short", Scalar::I16, 2),
    ("unsigned short", "ushort", Scalar::U16, 2),
    ("int", "int", Scalar::I32, 4),
    ("unsigned int", "uint", Scalar::U32, 4),
    ("long", "long", Scalar::I64, 8),
    ("unsigned long", "ulong", Scalar::U64, 8),
    ("long long", "longlong", Scalar::I64, 8),
    ("unsigned long long", "ulonglong", Scalar::U64, 8),
    ("__half", "__half", Scalar::Half, 2),
    ("__nv_bfloat16", "__nv_bfloat16", Scalar::BFloat16, 2),
    ("float", "float", Scalar::F32, 4),
    ("double", "double", Scalar::F64, 8),
];

/// Sharpens what the image told. Nothing proves that foreign code honours `const`, so every
/// pointer stays writable.
pub fn refine(symbol: &str, mut parameters: Vec<Parameter>) -> Vec<Parameter> {
    let Some(list) = signature::parameter_list(symbol) else { return parameters };
    let types = split(&list[1..list.len() - 1]);
    if types.len() == parameters.len() {
        for (parameter, spelling) in parameters.iter_mut().zip(types) {
            if let Some((kind, _)) = kind(spelling).filter(|(_, bytes)| *bytes == parameter.bytes) {
                parameter.kind = kind;
            }
        }
    }
    parameters
}

/// Splits at the commas that are outside all brackets.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c| {
        match c {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(separates).map(str::trim).collect()
}

fn kind(spelling: &str) -> Option<(ParameterKind, u32)> {
    if let Some(target) = spelling.strip_suffix(['*', '&']) {
        let target = target.replace(" const", "").replace(" volatile", "");
        let target = match target.ends_with('*') {
            true => Pointee::Struct { bytes: 8, alignment: 8 },
            false => known(&target).map_or(Pointee::Any, |(target, _)| target),
        };
        return Some((ParameterKind::Pointer { target, writable: true }, 8));
    }
    known(spelling).map(|(value, bytes)| match value {
        Pointee::Scalar(scalar) => (ParameterKind::Scalar(scalar), bytes),
        _ => (ParameterKind::Struct, bytes),
    })
}

/// A scalar or vector type, and its size.
fn known(spelling: &str) -> Option<(Pointee, u32)> {
    SCALARS.iter().find_map(|&(name, stem, lane, width)| {
        if spelling == name {
            return Some((Pointee::Scalar(lane), width));
        }
        let lanes @ 1..=4 = spelling.strip_prefix(stem)?.parse::<u8>().ok()? else { return None };
        let bytes = width * u32::from(lanes);
        let alignment = if lanes == 3 { width } else { bytes.min(16) };
        Some((Pointee::Vector { lane, lanes, alignment }, bytes))
    })
}
