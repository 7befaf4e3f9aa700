#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| toolgate_fuzz::request("/v1/responses", body));
