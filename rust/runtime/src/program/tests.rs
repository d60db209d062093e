//! What needs no compiler. The JVM suite runs programs end to end.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use cuprite_backend::ErrorKind;
use cuprite_backend::compile::image::Code;
use cuprite_backend::compile::{
    Architecture, Compiled, KernelEntry, Parameter, ParameterKind, Source,
};
use tempfile::TempDir;

use super::cache::Cache;
use super::unit::{MAX_FILE_BYTES, Unit, clean};
use super::{Package, names, sealed};

fn write(root: &Path, name: &str, text: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn source(text: &str) -> Source {
    Source { text: text.into(), ..Source::default() }
}

fn unit(text: &str, root: &Path, folders: &[&str]) -> Unit {
    let include_paths = folders.iter().map(|folder| root.join(folder)).collect();
    Unit::new(Source { include_paths, ..source(text) }).unwrap()
}

fn refusal(source: Source) -> String {
    let error = Unit::new(source).err().expect("it should be refused");
    assert_eq!(error.kind, ErrorKind::Argument);
    error.to_string()
}

#[test]
fn the_key_follows_what_is_included_and_nothing_else() {
    let root = TempDir::new().unwrap();
    let root = root.path();
    write(root, "first/unrelated.h", "");
    write(root, "second/lib/a.h", "#include \"b.h\"\n#if __has_include(<optional.h>)\n#endif");
    write(root, "second/b.h", "int original;");
    let key = || sealed::encode(&unit("#include <lib/a.h>", root, &["first", "second"]));
    let mut seen = vec![key()];
    write(root, "first/unrelated.h", "changed");
    assert_eq!(key(), seen[0]);

    let changes = [
        ("second/b.h", "int modified;"),
        ("first/b.h", "int shadows_by_path;"),
        ("second/lib/b.h", "int shadows_as_a_sibling;"),
        ("first/optional.h", ""),
    ];
    for (name, text) in changes {
        write(root, name, text);
        assert!(!seen.contains(&key()), "{name}");
        seen.push(key());
    }
}

#[test]
fn a_header_reached_in_many_ways_is_taken_once() {
    let root = TempDir::new().unwrap();
    write(root.path(), "a/x.h", "#include \"../a/./x.h\"\n#include \"y.h\"");
    write(root.path(), "a/y.h", "\u{feff}/* why */ # include <a/x.h> // again\r\n");
    let unit = unit("#include \"a/x.h\"\n#include <cuda_fp16.h>", root.path(), &[""]);
    assert_eq!(unit.source.text, "#include <cuprite-included/0.h>\n#include <cuda_fp16.h>");
    assert_eq!(unit.files.len(), 2);
    let y = "#line 1 \"a/y.h\"\n/* why */ # include <cuprite-included/0.h> // again\n";
    assert_eq!(unit.source.headers[1].1, y);
}

#[test]
fn only_an_include_that_needs_a_preprocessor_stops_the_gathering() {
    let gathered = |text| Unit::new(source(text)).unwrap().self_contained;
    for text in ["#include NAME", "#include NAME(a) // b", "#include_next <a>", "#include \\\n<a>"]
    {
        assert!(!gathered(text), "{text}");
    }
    for text in ["/*\n # include the rest\n*/", "// #include NAME", "#ifdef __has_include"] {
        assert!(gathered(text), "{text}");
    }
}

#[test]
fn text_that_would_escape_its_place_is_refused() {
    let defines = [("A B", ""), ("", ""), ("1A", ""), ("A=1", ""), ("F(a", ""), ("-o", "x")];
    let values = [("A", "1\n#include <x>"), ("A", "1 \\"), ("A", "/* x"), ("A", "\0")];
    for (name, value) in defines.into_iter().chain(values) {
        let message = refusal(Source { defines: vec![(name.into(), value.into())], ..source("") });
        assert!(message.starts_with("cannot define"), "{message}");
    }
    for name in ["../up.h", "/root.h", "a//b.h", "a>b", ""] {
        let message = refusal(Source { headers: vec![(name.into(), String::new())], ..source("") });
        assert!(message.contains("not a header name"), "{message}");
    }
    assert!(refusal(Source { name: "a\"\n".into(), ..source("") }).contains("source name"));
    for name in ["k<1>; int x<2>", "k<1>), (j<2>", "k<1>//>", "k<\n1>", "<1>", "k", "a b<1>"] {
        assert!(names::check_instance(name).is_err(), "{name}");
    }
    for name in ["::ns::k<const float*, -1>", "k<a<b>, (1 << 3)>"] {
        names::check_instance(name).unwrap();
    }
}

#[test]
fn bad_input_names_its_cause() {
    assert!(refusal(source(&" ".repeat(MAX_FILE_BYTES + 1))).contains("the limit is"));
    assert!(refusal(source("i\0n\0t\0")).contains("UTF-16"));
    let include_paths = vec!["/no/such/folder".into()];
    assert!(refusal(Source { include_paths, ..source("") }).contains("/no/such/folder"));
}

#[test]
fn names_match_however_they_are_spelled() {
    let entries = [("ns::sum<unsigned int, (unsigned long)3>".to_owned(), "_Z3sum".to_owned())];
    let found = |name| names::find(entries.iter(), name, |entry| (&entry.0, &entry.1)).is_some();
    assert!(found("::ns::sum< unsigned  int,3 >") && found("_Z3sum"));
    assert!(!found("ns::sum<unsignedint,3>") && !found("sum<unsigned int,3>"));
}

#[test]
fn a_damaged_entry_is_a_miss_until_it_is_written_again() {
    let root = TempDir::new().unwrap();
    let cache = Cache { folder: root.path().join("kernels"), limit: 1 << 20 };
    let key = blake3::hash(b"key");
    cache.put(key, &"code");
    let file = cache.folder.join(key.to_string());
    let whole = fs::read(&file).unwrap();
    for length in 0..whole.len() {
        fs::write(&file, &whole[..length]).unwrap();
        assert_eq!(cache.get::<String>(key), None);
    }
    cache.put(key, &"code");
    assert_eq!(cache.get::<String>(key).unwrap(), "code");
}

#[test]
fn a_full_cache_drops_what_was_used_longest_ago() {
    let root = TempDir::new().unwrap();
    let cache = Cache { folder: root.path().into(), limit: 3500 };
    let key = |number: u8| blake3::hash(&[number]);
    for number in 0..3 {
        cache.put(key(number), &vec![number; 1000]);
        let then = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
        File::open(root.path().join(key(number).to_string())).unwrap().set_modified(then).unwrap();
    }
    cache.get::<Vec<u8>>(key(0)).unwrap();
    cache.put(key(3), &vec![3u8; 1000]);
    let kept = [0, 1, 2, 3].map(|number| cache.get::<Vec<u8>>(key(number)).is_some());
    assert_eq!(kept, [true, false, true, true]);
}

#[test]
fn gathering_keeps_every_line_and_what_it_writes_can_be_gathered_again() {
    let text = "\u{feff}#include \"lib/a.h\"\r\n/* x */ # include <lib/../lib/b.h> // y\n\
                #if __has_include(\"c.h\") || __has_include (<lib/b.h>)\n# include the rest\n";
    cuprite_fuzz::text(&[text], |text| {
        let headers = vec![("lib/a.h".into(), text.into()), ("lib/b.h".into(), String::new())];
        let Ok(unit) = Unit::new(Source { headers, ..source(text) }) else { return false };
        let lines = |text: &str| text.matches('\n').count();
        assert_eq!(lines(&unit.source.text), lines(&clean("", text).unwrap()));
        assert!(Unit::new(unit.source).unwrap().self_contained || !unit.self_contained);
        unit.self_contained
    });
}

#[test]
fn a_line_of_unclosed_has_includes_takes_linear_time() {
    let line = "__has_include(<".repeat(500_000) + ">";
    assert!(!Unit::new(source(&line)).unwrap().self_contained);
}

#[test]
fn an_instance_that_passes_cannot_end_its_expression() {
    cuprite_fuzz::text(&["::ns::k<const float*, a<b[2]>, (unsigned int)(1 << 3)>"], |name| {
        let passes = names::check_instance(name).is_ok();
        assert!(!(passes && name.contains([';', '{', '}', '"', '\'', '#', '/', '\\', '\n'])));
        passes
    });
}

#[test]
fn any_damage_to_a_package_or_an_entry_is_seen_and_a_true_checksum_on_it_does_no_harm() {
    let parameters = vec![Parameter { kind: ParameterKind::Struct, bytes: 24, alignment: 8 }];
    let kernels = vec![KernelEntry { name: "k".into(), symbol: "_Z1k1S".into(), parameters }];
    let compiled = Compiled { image: vec![7; 40], kernels, variables: vec![], log: "log".into() };
    let code = Code::Machine { architecture: Architecture(90), toolkit: Some(12) };
    let unit = Unit::new(source("__global__ void k(S) {}")).unwrap();
    let fields = (unit, vec!["k<1>"], vec![(code, &compiled)], &compiled.kernels, "");
    let package = sealed::open::<Package>(&sealed::seal(&fields)).unwrap().to_bytes();
    let entry = sealed::seal(&compiled);

    let loads = |bytes: &[u8]| {
        Package::from_bytes(bytes).is_ok() || sealed::open::<Compiled>(bytes).is_some()
    };
    cuprite_fuzz::bytes(&[&package, &entry], |bytes| {
        assert_eq!(loads(bytes), bytes == package || bytes == entry);
        let Some(body) = bytes.get(blake3::OUT_LEN..) else { return false };
        let reseal = |body: &[u8]| [blake3::hash(body).as_bytes(), body].concat();
        let header = package.len() - sealed::seal(&fields).len();
        let repacked = body.get(header..).map(|body| [&package[..header], &reseal(body)].concat());
        loads(&reseal(body)) | repacked.is_some_and(|bytes| loads(&bytes))
    });
}
