//! Names what the CPU device cannot run, where the compiler's own message would mislead.

use super::tokens::Token;

/// A header's name, or its start, and what it brings.
const HEADERS: &[(&str, &str)] = &[
    ("cub/", "CUB"),
    ("thrust/", "Thrust"),
    ("cuda/", "libcu++"),
    ("mma.h", "tensor core operations"),
    ("cuda_fp8.h", "8-bit floating point"),
    ("cuda_pipeline", "asynchronous pipelines"),
    ("curand", "cuRAND"),
    ("cutlass/", "CUTLASS"),
    ("texture_", "textures"),
    ("surface_", "surfaces"),
];

fn refusal(feature: &str, sign: &str) -> String {
    format!(
        "the CPU device cannot run {feature} ({sign}); use a GPU, or give the CPU device plain \
         CUDA C++ under #ifdef __CUPRITE_CPU__"
    )
}

/// Explains a log that says a known header is missing.
pub fn of_header(log: &str) -> Option<String> {
    let missing = log.split_once("fatal error: ")?.1.trim_start_matches('\'');
    let name = missing.split([':', '\'']).next()?;
    let (_, feature) = HEADERS.iter().find(|(start, _)| name.starts_with(start))?;
    Some(refusal(feature, &format!("<{name}>")))
}

/// One message for each feature that the source uses.
pub fn of_source(tokens: &[Token]) -> Vec<String> {
    let mut found = std::collections::BTreeMap::new();
    for (index, token) in tokens.iter().enumerate() {
        if let Some(feature) = feature(&tokens[index..]) {
            let sign = if token.is_word() { token.text } else { "<<<" };
            found.entry(feature).or_insert_with(|| {
                format!("{}:{}: error: {}", token.file, token.line, refusal(feature, sign))
            });
        }
    }
    found.into_values().collect()
}

fn feature(tokens: &[Token]) -> Option<&'static str> {
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let called = matches!(text(1), "(" | "<");
    let any_start = |starts: &[&str]| starts.iter().any(|start| text(0).starts_with(start));
    match text(0) {
        "asm" | "__asm" | "__asm__" => {
            // An empty statement only restrains the compiler, and does so here too.
            let mut code = tokens.iter().take(8).skip_while(|token| !token.text.ends_with('"'));
            let empty = code.next()?.text == "\"\"" && !code.next()?.text.ends_with('"');
            (!empty).then_some("inline PTX")
        }
        "cudaTextureObject_t" => Some("textures"),
        "cudaSurfaceObject_t" => Some("surfaces"),
        "nvcuda" => Some("tensor core operations"),
        "__cluster_dims__" | "this_cluster" => Some("thread block clusters"),
        "<" if text(1) == "<" && text(2) == "<" => Some("launches from a kernel or host code"),
        _ if called && any_start(&["tex1D", "tex2D", "tex3D", "texCubemap"]) => Some("textures"),
        _ if called && any_start(&["surf1D", "surf2D", "surf3D"]) => Some("surfaces"),
        _ => None,
    }
}
