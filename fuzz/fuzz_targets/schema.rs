#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| toolgate_fuzz::schema(input));
