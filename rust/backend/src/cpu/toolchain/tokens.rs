//! Splits the preprocessor's output into tokens, as far as finding CUDA's keywords needs.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// A word, a literal, or one character of punctuation.
    pub text: &'a str,
    pub offset: usize,
    pub file: &'a str,
    pub line: u32,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        self.text.bytes().all(in_word)
    }
}

/// Leaves out the files whose path starts with `skipped`.
pub fn split<'a>(text: &'a str, skipped: &str) -> Vec<Token<'a>> {
    let (mut tokens, mut offset, mut file, mut line) = (Vec::new(), 0, "", 1_u32);
    while let Some(&first) = text.as_bytes().get(offset) {
        let rest = &text[offset..];
        let length = if first == b'\n' {
            line = line.saturating_add(1);
            1
        } else if first.is_ascii_whitespace() {
            1
        } else if first == b'#' || file.starts_with(skipped) {
            let whole = &rest[..rest.find('\n').unwrap_or(rest.len())];
            if let Some((number, name)) = line_marker(whole) {
                (line, file) = (number.saturating_sub(1), name);
            }
            whole.len()
        } else {
            let token = Token { text: &rest[..token_length(rest)], offset, file, line };
            line = line.saturating_add(token.text.matches('\n').count() as u32);
            tokens.push(token);
            token.text.len()
        };
        offset += length;
    }
    tokens
}

/// `# 12 "file" flags`
fn line_marker(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0.trim_start_matches("./")))
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let run = |test: fn(u8) -> bool| bytes.iter().take_while(|byte| test(**byte)).count();
    match bytes[0] {
        quote @ (b'"' | b'\'') => {
            let mut end = 1;
            while bytes.get(end).is_some_and(|byte| *byte != quote && *byte != b'\n') {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            bytes.len().min(end + 1)
        }
        b'0'..=b'9' => run(|byte| in_word(byte) || matches!(byte, b'.' | b'\'')),
        first if in_word(first) => {
            let (word, rest) = text.split_at(run(in_word));
            let raw = matches!(word, "R" | "LR" | "uR" | "UR" | "u8R");
            word.len() + raw.then(|| raw_string_length(rest)).flatten().unwrap_or(0)
        }
        _ => 1,
    }
}

/// `"delimiter(anything)delimiter"`
fn raw_string_length(text: &str) -> Option<usize> {
    let closing = format!("){}\"", text.strip_prefix('"')?.split_once('(')?.0);
    Some(text.find(&closing)? + closing.len())
}
