//! Turns preprocessed CUDA C++ into C++, keeping every line where it was.
//!
//! Only what no macro can express is done here. It follows brackets and namespaces and parses
//! nothing else, and the compiler checks the result.

use std::ops::Range;

use super::tokens::Token;

/// Words whose parentheses are not a function's parameters.
const ATTRIBUTES: &[&str] = &["__attribute__", "__launch_bounds__", "alignas", "decltype"];

/// Where [`Kernels::Listed`] puts the kernels.
pub const KERNEL_SECTION: &str = ".text.cuprite_kernels";

#[derive(Clone, Copy, PartialEq)]
pub enum Kernels {
    /// Kernels exist only inside their thread loops.
    Inlined,
    /// Kernels are functions in [`KERNEL_SECTION`], so that their symbols can be read.
    Listed,
}

pub struct Translation {
    pub text: String,
    /// The qualified name of each non-template kernel that is defined.
    pub kernels: Vec<String>,
    /// The same for kernel templates.
    pub templates: Vec<String>,
}

pub fn translate(text: &str, tokens: &[Token], mode: Kernels) -> Translation {
    let mut translator = Translator {
        tokens,
        mode,
        replacements: vec![None; tokens.len()],
        namespaces: Vec::new(),
        kernels: Vec::new(),
        templates: Vec::new(),
    };
    let mut index = 0;
    while index < tokens.len() {
        index = translator.item(index);
    }
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (token, replacement) in tokens.iter().zip(&translator.replacements) {
        if let Some(replacement) = replacement.as_deref().or(default_replacement(token.text)) {
            // Padding keeps most columns right in the compiler's messages.
            let width = token.text.len();
            result.extend([&text[copied..token.offset], &format!("{replacement:width$}")]);
            copied = token.range().end;
        }
    }
    result.push_str(&text[copied..]);
    Translation { text: result, kernels: translator.kernels, templates: translator.templates }
}

fn default_replacement(word: &str) -> Option<&'static str> {
    match word {
        "__global__" | "__device__" => Some(""),
        "__constant__" => Some("__attribute__((used))"),
        // A block runs on one system thread.
        "__shared__" => Some("thread_local"),
        _ => None,
    }
}

struct Translator<'a> {
    tokens: &'a [Token<'a>],
    mode: Kernels,
    replacements: Vec<Option<String>>,
    /// The prefix that each open namespace or `extern "C"` block adds to a name.
    namespaces: Vec<String>,
    kernels: Vec<String>,
    templates: Vec<String>,
}

impl<'a> Translator<'a> {
    fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    fn join(&self, range: Range<usize>) -> String {
        let spaced = |index: usize| {
            let apart = self.tokens[index - 1].range().end < self.tokens[index].offset;
            [if apart && index > range.start { " " } else { "" }, self.text(index)]
        };
        range
            .clone()
            .filter(|index| (1..self.tokens.len()).contains(index))
            .flat_map(spaced)
            .collect()
    }

    fn find(&self, range: Range<usize>, words: &[&str]) -> Option<usize> {
        range.into_iter().find(|index| words.contains(&self.text(*index)))
    }

    fn replace(&mut self, index: usize, text: impl Into<String>) {
        self.replacements[index] = Some(text.into());
    }

    /// The position after the token, or after the brackets that it opens.
    fn skip(&self, start: usize) -> usize {
        let mut depth = 0;
        for index in start..self.tokens.len() {
            match self.text(index) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return index + 1;
            }
        }
        self.tokens.len()
    }

    /// The positions in `range` that are outside brackets, or open them.
    fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |index: &usize| (*index < self.tokens.len()).then(|| self.skip(*index));
        std::iter::successors(Some(range.start), next).take_while(move |index| *index < range.end)
    }

    /// Translates one thing at namespace scope, and returns the position after it.
    fn item(&mut self, start: usize) -> usize {
        if self.text(start) == "}" {
            self.namespaces.pop();
            return start + 1;
        }
        let all = self.tokens.len();
        let ends = |index: &usize| matches!(self.text(*index), "{" | ";");
        let Some(end) = self.outermost(start..all).find(ends) else { return all };
        if self.text(end) == "{" {
            if let Some(keyword) = self.find(start..end, &["namespace"]) {
                let name = self.join(keyword + 1..end).replace(' ', "");
                self.namespaces.push(if name.is_empty() { name } else { name + "::" });
                return end + 1;
            }
            if self.text(start) == "extern" && end == start + 2 {
                self.namespaces.push(String::new());
                return end + 1;
            }
        }
        self.declaration(start..end);
        self.skip(end)
    }

    /// `head` runs up to the declaration's body or semicolon.
    fn declaration(&mut self, head: Range<usize>) {
        let defined = self.text(head.end) == "{";
        if let Some(keyword) = self.find(head.clone(), &["__launch_bounds__"]) {
            let end = self.skip(keyword + 1);
            if defined {
                let bounds = self.join(keyword + 1..end);
                self.replace(head.end, format!("{{ __CUPRITE_LAUNCH_BOUNDS{bounds};"));
            }
            (keyword..end).for_each(|index| self.replace(index, ""));
        }
        let kernel = self.find(head.clone(), &["__global__"]);
        let Some(keyword) = kernel.or(self.find(head.clone(), &["__device__"])) else { return };
        let template = self.find(head.clone(), &["template"]).is_some();
        let decides = |index: &usize| match self.text(*index) {
            "(" => !ATTRIBUTES.contains(&self.text(index - 1)),
            text => text == "=" || text == "operator",
        };
        let Some(parameters) = self
            .outermost(keyword..head.end)
            .find(decides)
            .filter(|index| self.text(*index) != "=")
        else {
            // The host may write a variable that no kernel does, so it must not be folded away.
            if !template && self.find(head, &["extern", "constexpr", "__shared__"]).is_none() {
                self.replace(keyword, "__attribute__((used))");
            }
            return;
        };
        if !defined {
            return;
        }
        if kernel.is_some() && self.text(parameters - 1) != ">" {
            let mut first = parameters - 1;
            while first >= 3 && self.text(first - 1) == ":" && self.text(first - 3) != "void" {
                first -= 3;
            }
            let name = self.namespaces.concat() + &self.join(first..parameters).replace(' ', "");
            if template { &mut self.templates } else { &mut self.kernels }.push(name);
        }
        if template {
            return;
        }
        if kernel.is_some() && self.mode == Kernels::Listed {
            self.replace(keyword, format!("__attribute__((used, section(\"{KERNEL_SECTION}\")))"));
        } else if self.find(head, &["inline", "__inline", "__inline__"]).is_none()
            && !matches!(self.text(keyword.wrapping_sub(1)), "*" | "&")
        {
            // Otherwise it would be compiled twice: in the thread loop, and on its own.
            self.replace(keyword, "inline");
        }
    }
}
