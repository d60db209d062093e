//! Reads what the compiler made.

use std::collections::{BTreeSet, HashMap};

use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex, SectionKind, SymbolKind,
};

use crate::{Result, error};

/// The prelude's own symbols all have this in their names.
const RESERVED: &str = "__cuprite";
/// `__launch_bounds__` leaves a label in the code: this, the bound, `_`, and a number.
const BOUND_LABEL: &str = "__cuprite_bound_";

pub struct Elf<'a> {
    file: ElfFile64<'a>,
}

/// What a kernel needs, with all that it calls.
#[derive(Default)]
pub struct Needs {
    pub shared_bytes: u64,
    pub max_threads: Option<u32>,
}

pub struct Variable<'a> {
    pub symbol: &'a str,
    pub writable: bool,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { file: ElfFile64::parse(bytes).map_err(unreadable)? })
    }

    /// The address and size of each symbol.
    pub fn places(&self) -> HashMap<&'a str, (u64, u64)> {
        self.file.symbols().map(|each| (name(&each), (each.address(), each.size()))).collect()
    }

    /// The bytes from the symbol to the end of its section, in an object file.
    pub fn data(&self, symbol: &str) -> Result<&'a [u8]> {
        let (section, offset) = self.locate(symbol)?;
        let bytes = self.file.section_by_index(section).and_then(|section| section.data());
        Ok(bytes.map_err(unreadable)?.get(offset as usize..).unwrap_or_default())
    }

    pub fn functions_in(&self, section: &str) -> Vec<&'a str> {
        let index = self.file.section_by_name(section).map(|section| section.index());
        let wanted = |each: &ElfSymbol64| {
            each.kind() == SymbolKind::Text && index.is_some() && each.section_index() == index
        };
        self.file.symbols().filter(wanted).map(|each| name(&each)).collect()
    }

    /// The user's `__device__`, `__constant__` and static variables.
    pub fn variables(&self) -> Vec<Variable<'a>> {
        let variable = |each: ElfSymbol64<'a, '_>| {
            let symbol = name(&each);
            // Virtual tables, guards and the compiler's own tables.
            let generated = symbol.contains('.')
                || ["_ZT", "_ZG", "__dso_handle"].iter().any(|s| symbol.starts_with(s));
            if each.kind() != SymbolKind::Data || generated || symbol.contains(RESERVED) {
                return None;
            }
            let section = self.file.section_by_index(each.section_index()?).ok()?;
            let writable =
                matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData)
                    && !section.name().ok()?.starts_with(".data.rel.ro");
            Some(Variable { symbol, writable })
        };
        self.file.symbols().filter_map(variable).collect()
    }

    /// Follows relocations from a function. Each function and variable has a section of its own.
    pub fn needs(&self, function: &str) -> Result<Needs> {
        let mut pending = vec![self.locate(function)?.0];
        let mut reached = BTreeSet::from([pending[0].0]);
        while let Some(section) = pending.pop() {
            for (_, relocation) in
                self.file.section_by_index(section).map_err(unreadable)?.relocations()
            {
                if let RelocationTarget::Symbol(target) = relocation.target() {
                    let target = self.file.symbol_by_index(target).map_err(unreadable)?;
                    pending.extend(target.section_index().filter(|index| reached.insert(index.0)));
                }
            }
        }
        let mut needs = Needs::default();
        for symbol in self.file.symbols() {
            if !symbol.section_index().is_some_and(|index| reached.contains(&index.0)) {
                continue;
            }
            let name = name(&symbol);
            let ours = name.contains(RESERVED) || name.starts_with("_ZGV") || name == "__tls_guard";
            if let Some(label) = name.strip_prefix(BOUND_LABEL) {
                needs.max_threads = label.split('_').next().and_then(|bound| bound.parse().ok());
            } else if symbol.kind() == SymbolKind::Tls && !ours {
                needs.shared_bytes += symbol.size();
            }
        }
        Ok(needs)
    }

    fn locate(&self, symbol: &str) -> Result<(SectionIndex, u64)> {
        let found = self.file.symbol_by_name(symbol);
        let place = found.and_then(|found| Some((found.section_index()?, found.address())));
        place.ok_or_else(|| unreadable(format!("it lacks {symbol}")))
    }
}

fn name<'a>(symbol: &ElfSymbol64<'a, '_>) -> &'a str {
    symbol.name().unwrap_or_default()
}

pub fn unreadable(why: impl std::fmt::Display) -> crate::Error {
    error!(Compile, "the C++ compiler's output is not what the CPU device expects: {why}")
}
