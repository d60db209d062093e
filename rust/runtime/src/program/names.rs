//! Matching and checking the names that users give for kernels and variables.

use cuprite_backend::compile::KernelEntry;
use cuprite_backend::{Result, error};

const MAX_INSTANCE_BYTES: usize = 4096;
/// How many names a message lists.
const LISTED: usize = 20;

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_word)
}

/// The item with this symbol, or with this name however it is spaced. `key` gives both.
pub fn find<'a, T>(
    items: impl Iterator<Item = T> + Clone,
    name: &str,
    key: impl Fn(&T) -> (&'a String, &'a String),
) -> Option<T> {
    let exact = items.clone().find(|item| key(item).0 == name || key(item).1 == name);
    exact.or_else(|| {
        let wanted = canonical(name);
        items.into_iter().find(|item| canonical(key(item).0) == wanted)
    })
}

/// Keeps only the spaces that part two words, and drops the casts with which the demangler writes
/// `sum<256>` as `sum<(unsigned int)256>`.
fn canonical(name: &str) -> String {
    let mut joined = String::new();
    for piece in name.trim().trim_start_matches("::").split_whitespace() {
        if joined.ends_with(is_word) && piece.starts_with(is_word) {
            joined.push(' ');
        }
        joined.push_str(piece);
    }
    for integer in ["char", "short", "int", "long", "long long"] {
        for sign in ["", "unsigned "] {
            joined = joined.replace(&format!("<({sign}{integer})"), "<");
            joined = joined.replace(&format!(",({sign}{integer})"), ",");
        }
    }
    joined
}

/// An instance's name is written into source, where it must stay one expression.
pub fn check_instance(name: &str) -> Result<()> {
    let allowed = |c| is_word(c) || " :<>,*&|()[]+-.".contains(c);
    let nest = |depth: u32, c| match c {
        '(' | '[' => Some(depth + 1),
        ')' | ']' => depth.checked_sub(1),
        _ => Some(depth),
    };
    let template = name.split_once('<').map_or("", |(template, _)| template);
    let valid = name.len() <= MAX_INSTANCE_BYTES
        && canonical(template).split("::").all(is_identifier)
        && name.trim_end().ends_with('>')
        && name.chars().all(allowed)
        && name.chars().try_fold(0, nest) == Some(0);
    if valid {
        return Ok(());
    }
    Err(error!(
        Argument,
        "{name:.200} is not a template instance such as sum<float,256>, of at most \
         {MAX_INSTANCE_BYTES} bytes; give other arguments a name in the source"
    ))
}

pub fn sorted<'a>(entries: impl Iterator<Item = &'a KernelEntry>) -> Vec<KernelEntry> {
    let mut entries: Vec<_> = entries.cloned().collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries
}

pub fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    match names.len() {
        0 => "none".to_owned(),
        1..=LISTED => names.join(", "),
        count => format!("{} and {} more", names[..LISTED].join(", "), count - LISTED),
    }
}
