//! Gathers the headers that a source includes into the source itself.
//!
//! NVRTC does not say which files it read. So includes are resolved here, on every compile, and the
//! compiler gets only what was found. The cache key, a late template instance and a precompiled
//! program then all see exactly the text that was compiled, whatever happens to the files.
//!
//! Conditions are not evaluated: every header that might be included is taken. A name that is not
//! found is left for the compiler, which has its own headers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use cuprite_backend::compile::Source;
use cuprite_backend::{Result, error};

use super::{names, unit};

/// The files under kernels/include.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

const MAX_TOTAL_BYTES: usize = 128 << 20;

/// The source with its headers, and the files that were read. None if only a preprocessor could tell
/// what is included, as with `#include MACRO`.
pub fn gather(source: &Source) -> Result<Option<(Source, Vec<PathBuf>)>> {
    let users = source.headers.iter().map(|(name, text)| (&**name, &**text));
    let mut gatherer = Gatherer {
        in_memory: BUILT_IN.iter().copied().chain(users).collect(),
        folders: &source.include_paths,
        on_disk: BTreeMap::new(),
        taken: HashSet::new(),
        pending: Vec::new(),
        bytes: 0,
    };
    let Some(text) = gatherer.rewrite(&source.text, None)? else { return Ok(None) };
    let mut headers = Vec::new();
    while let Some(header) = gatherer.pending.pop() {
        let Some(text) = gatherer.rewrite(&header.text, Some(&header))? else { return Ok(None) };
        let shown = header.shown.replace(['"', '\\'], "_");
        headers.push((header.name, format!("#line 1 \"{shown}\"\n{text}")));
    }
    let gathered = Source {
        name: source.name.clone(),
        text,
        defines: source.defines.clone(),
        include_paths: Vec::new(),
        headers,
        fast_math: source.fast_math,
    };
    Ok(Some((gathered, gatherer.on_disk.into_keys().collect())))
}

pub fn with_built_ins(mut source: Source) -> Source {
    for &(name, text) in BUILT_IN {
        if source.headers.iter().all(|header| header.0 != name) {
            source.headers.push((name.to_owned(), text.to_owned()));
        }
    }
    source
}

struct Header {
    /// What the rewritten includes call it.
    name: String,
    /// What messages call it. It leaves out the include path, so a moved project is the same.
    shown: String,
    file: Option<PathBuf>,
    text: String,
}

struct Gatherer<'a> {
    in_memory: HashMap<&'a str, &'a str>,
    taken: HashSet<String>,
    folders: &'a [PathBuf],
    /// The name given to each file, by its real path.
    on_disk: BTreeMap<PathBuf, String>,
    pending: Vec<Header>,
    bytes: usize,
}

impl Gatherer<'_> {
    /// Turns every include into `<name>`, which no compiler looks for beside the includer.
    fn rewrite(&mut self, text: &str, includer: Option<&Header>) -> Result<Option<String>> {
        let mut rewritten = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let Some(references) = references(line) else { return Ok(None) };
            let mut copied = 0;
            for range in references {
                let written = &line[range.start + 1..range.end - 1];
                let beside = includer.filter(|_| line[range.start..].starts_with('"'));
                let found = self.resolve(written, beside)?;
                rewritten.extend([
                    &line[copied..range.start],
                    "<",
                    found.as_deref().unwrap_or(written),
                    ">",
                ]);
                copied = range.end;
            }
            rewritten.push_str(&line[copied..]);
        }
        Ok(Some(rewritten))
    }

    fn resolve(&mut self, written: &str, beside: Option<&Header>) -> Result<Option<String>> {
        if let Some(includer) = beside {
            let shown = normalise(&format!("{}/../{written}", includer.shown));
            let found = match &includer.file {
                Some(file) => self.take_file(file.with_file_name(written), shown)?,
                None => self.take_in_memory(shown)?,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        if Path::new(written).is_absolute() {
            return self.take_file(written.into(), written.to_owned());
        }
        let mut found = self.take_in_memory(normalise(written))?;
        for folder in self.folders {
            if found.is_none() {
                found = self.take_file(folder.join(written), normalise(written))?;
            }
        }
        Ok(found)
    }

    fn take_in_memory(&mut self, name: String) -> Result<Option<String>> {
        let Some(&text) = self.in_memory.get(&*name) else { return Ok(None) };
        if self.taken.insert(name.clone()) {
            let (name, shown) = (name.clone(), name.clone());
            self.add(Header { name, shown, file: None, text: text.to_owned() })?;
        }
        Ok(Some(name))
    }

    fn take_file(&mut self, file: PathBuf, shown: String) -> Result<Option<String>> {
        let Some(metadata) = file.metadata().ok().filter(|found| !found.is_dir()) else {
            return Ok(None);
        };
        let unreadable = |why: &dyn std::fmt::Display| {
            error!(Compile, "cannot read the header {}: {why}", file.display())
        };
        if !metadata.is_file() {
            return Err(unreadable(&"it is not a regular file"));
        }
        let real = fs::canonicalize(&file).map_err(|cause| unreadable(&cause))?;
        if let Some(name) = self.on_disk.get(&real) {
            return Ok(Some(name.clone()));
        }
        unit::check_size(&shown, metadata.len())?;
        let bytes = fs::read(&real).map_err(|cause| unreadable(&cause))?;
        let text = unit::clean(&shown, &String::from_utf8_lossy(&bytes))?;
        let name = format!("cuprite-included/{}.h", self.on_disk.len());
        self.on_disk.insert(real, name.clone());
        self.add(Header { name: name.clone(), shown, file: Some(file), text })?;
        Ok(Some(name))
    }

    fn add(&mut self, header: Header) -> Result<()> {
        self.bytes += header.text.len();
        if self.bytes > MAX_TOTAL_BYTES {
            return Err(error!(
                Argument,
                "with {}, the included headers pass the limit of {MAX_TOTAL_BYTES} bytes",
                header.shown
            ));
        }
        self.pending.push(header);
        Ok(())
    }
}

/// Where a line names headers, delimiters included. None if it names one in some other way.
fn references(line: &str) -> Option<Vec<Range<usize>>> {
    let literal = |rest: &str| {
        let rest = rest.trim_start();
        let close =
            if rest.starts_with('<') { '>' } else { rest.chars().next().filter(|c| *c == '"')? };
        let start = line.len() - rest.len();
        Some(start..start + rest[1..].find(close)? + 2)
    };
    let mut found: Vec<Range<usize>> = Vec::new();
    // A directive may follow a comment, but then not much else may come before it.
    let code = line.split_once("*/").map_or(line, |(_, after)| after);
    let directive = [line, code].into_iter().find_map(|text| text.trim_start().strip_prefix('#'));
    if let Some(rest) = directive.and_then(|text| text.trim_start().strip_prefix("include")) {
        match literal(rest) {
            Some(range) => found.push(range),
            None if is_prose(rest) => {}
            None => return None,
        }
    }
    for (start, word) in line.match_indices("__has_include") {
        let rest = &line[start + word.len()..];
        if let Some(argument) = rest.trim_start_matches("_next").trim_start().strip_prefix('(') {
            let apart = found.last().is_none_or(|last| last.end <= start);
            found.push(literal(argument).filter(|_| apart && !rest.starts_with("_next"))?);
        }
    }
    Some(found)
}

/// Whether what follows `# include` is words, as in a comment, rather than a macro.
fn is_prose(rest: &str) -> bool {
    let mut words = rest.split_whitespace();
    words.next().is_some_and(names::is_identifier)
        && words.next().is_some_and(|word| word.starts_with(names::is_word))
}

/// Resolves `.` and `..` in a relative name.
fn normalise(name: &str) -> String {
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
