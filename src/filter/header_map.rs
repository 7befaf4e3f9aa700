//! The one call to the host that bypasses the SDK, and the only `unsafe` code.
//!
//! The SDK makes the same call, and then allocates each name and each value apart. That is a tenth of the filter's work
//! on a small request.

#![allow(unsafe_code)]

use proxy_wasm::types::MapType;

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    fn proxy_get_header_map_pairs(map: MapType, data: *mut *mut u8, size: *mut usize) -> u32;
}

/// All of a message's headers, as the host has serialized them. It is empty if there are none.
pub fn serialized(map: MapType) -> Vec<u8> {
    const OK: u32 = 0;
    let (mut data, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the host writes only to these two places.
    let status = unsafe { proxy_get_header_map_pairs(map, &raw mut data, &raw mut size) };
    if status != OK || data.is_null() {
        return Vec::new();
    }
    // SAFETY: the host had the SDK allocate exactly `size` bytes there, has filled them, and hands them over.
    unsafe { Vec::from_raw_parts(data, size, size) }
}
