//! What is done to a source before the compiler sees it. The helper's tests compile and run.

use super::translate::{Kernels, translate};
use super::{refusals, tokens};

const SOURCE: &str = r##"# 1 "./built-in/prelude.h"
asm("skipped");
# 7 "k.cu" 2
__device__ int* operator+(A a, A b) { return R"x(}
")x" + '\''; }
namespace a::b { extern "C" { __constant__ float w[2] = {1'0, .5}; __device__ int n;
template <class T> __global__ void __launch_bounds__(256,
    2) sum(const T* in) { __shared__ T s[4]; asm volatile("" ::: "memory"); }
} }
__global__ void a::b::k(int (*f)[2]) __attribute__((cold)) { tex(L"\"{"); }
"##;

#[test]
fn tokens_lie_in_order_and_translation_keeps_every_line() {
    cuprite_fuzz::text(&[SOURCE], |text| {
        let tokens = tokens::split(text, "built-in/");
        assert!(tokens.iter().all(|token| &text[token.range()] == token.text));
        assert!(tokens.is_sorted_by(|a, b| a.range().end <= b.offset));
        // The preprocessor leaves no literal open, and a bound is a number.
        let bound_has_line_end = tokens.iter().any(|token| {
            token.text.contains('\n') && text[..token.offset].contains("__launch_bounds__")
        });
        let [inlined, listed] =
            [Kernels::Inlined, Kernels::Listed].map(|mode| translate(text, &tokens, mode));
        let lines = |text: &str| text.matches('\n').count();
        assert!(
            bound_has_line_end || [&inlined, &listed].iter().all(|t| lines(&t.text) == lines(text))
        );
        refusals::of_source(&tokens).is_empty() && inlined.kernels == ["a::b::k"]
    });
}

#[test]
fn assembly_is_refused_unless_it_is_empty() {
    let refused = |text| !refusals::of_source(&tokens::split(text, "built-in/")).is_empty();
    assert!(refused(r#"asm("exit;");"#) && refused(r#"asm volatile("" "exit;");"#));
    assert!(refused(r#"asm(R"(exit;)");"#));
    assert!(!refused(r#"asm volatile("" ::: "memory");"#));
}

#[test]
fn the_last_line_number_does_not_overflow() {
    let tokens = tokens::split("# 4294967295 \"k.cu\"\n\nR\"(\n)\" x", "built-in/");
    assert_eq!(tokens[1].line, u32::MAX);
}
