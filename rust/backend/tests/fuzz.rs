//! Damaged symbols, signatures and PTX. What needs a compiler's output is in nvrtc.rs.

use cuprite_backend::compile::{Architecture, Platform, Version, image, signature};

const PTX: &str = r#"
    .version 8.7 // "a
    .target sm_90a, debug
    .address_size 64
    .file 1 "k{.cu"
    .global .align 4 .u32 counter = {1};
    .const .align 4 .b8 _ZN2ns7weightsE[16];
    .extern .entry declared(.param .u32 p);
    .visible .entry _Z1kPKfi6float4(
        .param .u64 .ptr.global.align 16 a, .param .s32 b, .param .align 16 .b8 c[16]
    ) .maxntid 256, 1, 1 { /* } */ { ret; } }
    .entry plain { ret; }
"#;

const SYMBOLS: [&str; 5] = [
    "_Z1kPKfi6float4",
    "_ZN2ns3sumIdLj3EEEvPKT_P6float4S1_",
    "_ZN12_GLOBAL__N_11kEPFviEPA4_i",
    "_ZN34_INTERNAL_1a2b3c4d_4_k_cu_5e6f7a8b1kEv",
    "_Z1kI1AIS0_IiiES1_EEvT_DpRKS3_",
];

#[test]
fn ptx_is_refused_or_has_parameters_that_can_be_laid_out() {
    let card = Platform { architecture: Architecture(90), driver: Version::new(13, 0) };
    cuprite_fuzz::bytes(&[PTX], |ptx| {
        let Ok(compiled) = image::read(ptx, card) else { return false };
        for parameter in compiled.kernels.iter().flat_map(|kernel| &kernel.parameters) {
            assert!(parameter.alignment.is_power_of_two() && parameter.bytes < 1 << 16);
        }
        true
    });
}

#[test]
fn overloads_get_their_parameters_in_their_names() {
    cuprite_fuzz::text(&SYMBOLS, |symbol| {
        let list = signature::parameter_list(symbol);
        let expected = signature::demangle(symbol) + list.as_deref().unwrap_or_default();
        assert_eq!(signature::kernels(&[symbol, symbol])[0].name, expected);
        list.is_some()
    });
}

#[test]
fn a_symbol_that_doubles_with_each_parameter_stays_mangled() {
    let doubling = ('0'..='9').chain('A'..='Y').map(|last| format!("S_IS{last}_S{last}_E"));
    let symbol = format!("_Z1k1AIiiE{}", doubling.collect::<String>());
    assert!(signature::parameter_list(&symbol[..40]).is_some());
    assert_eq!(signature::parameter_list(&symbol), None);
}

#[test]
fn a_signature_decodes_alike_from_an_object_and_from_a_symbol() {
    let codes = [3_u64, 0x4_0004_0010, 0x10_0010_3431, 0x18_0008_0002];
    cuprite_fuzz::bytes(&[codes.map(u64::to_le_bytes).concat()], |object| {
        let Ok(parameters) = signature::decode_object(object) else { return false };
        let words = object.as_chunks().0.iter().skip(1).take(parameters.len());
        let literals: String =
            words.map(|word| format!("Ly{}E", u64::from_le_bytes(*word))).collect();
        assert_eq!(signature::decode_symbol(&format!("6_CodesI{literals}E")).unwrap(), parameters);
        true
    });
    let symbol = "_Z1fIN9__cuprite6_CodesIJLy17180131344ELy68720538673EEEEEvv";
    cuprite_fuzz::text(&[symbol], |symbol| signature::decode_symbol(symbol).is_ok());
}
