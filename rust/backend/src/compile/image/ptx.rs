//! The declarations at the top level of PTX text.

use std::iter::{self, Peekable};

use super::{Code, Contents, damaged};
use crate::compile::{Architecture, Parameter, ParameterKind, Pointee, Scalar, Version};
use crate::{Result, error};

pub fn read(image: &[u8]) -> Result<(Code, Contents)> {
    let text = String::from_utf8_lossy(image);
    let mut tokens = tokens(text.trim_end_matches('\0')).peekable();
    if tokens.next() != Some(".version") {
        return Err(error!(
            Compile,
            "these {} bytes are not PTX, a cubin, a fatbin or a precompiled program; give CUDA C++ \
             source to compile instead",
            image.len()
        ));
    }
    let code = header(&mut tokens).ok_or_else(|| damaged("PTX", "no .version and .target"))?;
    let contents = declarations(&mut tokens);
    Ok((code, contents.ok_or_else(|| damaged("PTX", "an unfinished declaration"))?))
}

/// Words and single punctuation marks, without comments and strings.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_$%.".contains(c);
    iter::from_fn(move || {
        loop {
            text = text.trim_start();
            let skipped = [("//", "\n"), ("/*", "*/"), ("\"", "\"")];
            let Some((open, close)) = skipped.iter().find(|(open, _)| text.starts_with(open))
            else {
                break;
            };
            text = text[open.len()..].split_once(close).map_or("", |(_, rest)| rest);
        }
        let first = text.chars().next()?;
        let word = text.find(|c| !in_word(c)).unwrap_or(text.len());
        let token;
        (token, text) = text.split_at(word.max(first.len_utf8()));
        Some(token)
    })
}

fn header<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Option<Code> {
    let (major, minor) = tokens.next()?.split_once('.')?;
    let isa = Version::new(major.parse().ok()?, u32::from(minor.parse::<u16>().ok()?));
    let target = tokens.find_map(|word| word.strip_prefix("sm_"))?;
    let architecture = Architecture(target.trim_end_matches(['a', 'f']).parse().ok()?);
    Some(Code::Ptx { architecture, isa })
}

fn declarations<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Option<Contents> {
    let mut contents = Contents::default();
    let mut depth = 0u32;
    while let Some(token) = tokens.next() {
        match token {
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.checked_sub(1)?,
            ".entry" if depth == 0 => {
                let symbol = tokens.next()?.to_owned();
                let listed = tokens.next_if_eq(&"(").is_some();
                let parameters = if listed { parameters(tokens)? } else { Vec::new() };
                // A declaration ends in a semicolon, and a definition has a body.
                if tokens.find(|token| matches!(*token, ";" | "{"))? == "{" {
                    depth += 1;
                    contents.kernels.push((symbol, parameters));
                }
            }
            ".global" | ".const" if depth == 0 => {
                contents.variables.push(tokens.find(|token| is_name(token))?.to_owned());
            }
            _ => {}
        }
    }
    (depth == 0).then_some(contents)
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c))
}

fn parameters<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Option<Vec<Parameter>> {
    // Directives may be run together, as in `.ptr.global.align`.
    let words: Vec<&str> = tokens
        .take_while(|token| *token != ")")
        .flat_map(|token| token.split('.'))
        .filter(|word| !word.is_empty())
        .collect();
    words.split(|word| *word == ",").filter(|words| !words.is_empty()).map(parameter).collect()
}

fn parameter(words: &[&str]) -> Option<Parameter> {
    let number_after = |keyword: &str| {
        let position = words.iter().position(|word| *word == keyword)?;
        words.get(position + 1)?.parse::<u32>().ok()
    };
    let (class, width) = words.iter().find_map(|word| {
        let (class, bits) = word.split_at_checked(1)?;
        Some((class, bits.parse::<u32>().ok()? / 8)).filter(|_| "busf".contains(class))
    })?;
    let pointer = words.contains(&"ptr");
    let bytes = width.checked_mul(number_after("[").unwrap_or(1))?;
    let kind = match (class, width) {
        _ if pointer => ParameterKind::Pointer { target: Pointee::Any, writable: true },
        // Two bytes may be a __half.
        _ if words.contains(&"[") && bytes > 2 => ParameterKind::Struct,
        ("f", 4) => ParameterKind::Scalar(Scalar::F32),
        ("f", 8) => ParameterKind::Scalar(Scalar::F64),
        // Compilers write `.u32` for signed integers too, and Java's are signed.
        ("u" | "s", 2) => ParameterKind::Scalar(Scalar::I16),
        ("u" | "s", 4) => ParameterKind::Scalar(Scalar::I32),
        ("u" | "s", 8) => ParameterKind::PointerOrInteger,
        _ => ParameterKind::Unknown,
    };
    // After `.ptr`, an alignment is that of the target.
    let alignment = number_after("align").filter(|_| !pointer).unwrap_or(width);
    let plausible = alignment.is_power_of_two() && alignment.max(bytes) <= u32::from(u16::MAX);
    plausible.then_some(Parameter { kind, bytes, alignment })
}
