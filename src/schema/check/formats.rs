//! The values of `format` that are checked: those of OpenAI's strict mode, `uri`, and the common ones of pydantic,
//! zod and OpenAPI.

use crate::schema::resolve::{draft::Draft, uri};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A kind of string.
pub struct Format {
    pub accepts: fn(&str) -> bool,
    /// What the model is told about a string that is not of it.
    pub demand: &'static str,
}

pub fn named(name: &str, draft: Draft) -> Option<Format> {
    let (accepts, demand): (fn(&str) -> bool, _) = match name {
        "date-time" => (is_date_time, "must be a date-time with an offset, such as 2025-01-31T09:30:00Z"),
        "date" => (is_date, "must be a date, such as 2025-01-31"),
        // Draft 3's time has no offset.
        "time" if draft > Draft::V3 => (is_time, "must be a time with an offset, such as 09:30:00Z"),
        "duration" => (is_duration, "must be an ISO 8601 duration, such as P1DT2H30M"),
        "email" => (is_email, "must be an email address"),
        "hostname" => (is_hostname, "must be a host name"),
        "ipv4" => (|text| text.parse::<Ipv4Addr>().is_ok(), "must be an IPv4 address"),
        "ipv6" => (|text| text.parse::<Ipv6Addr>().is_ok(), "must be an IPv6 address"),
        "uuid" => (is_uuid, "must be a UUID: hexadecimal digits in groups of 8-4-4-4-12"),
        "uuid1" => (|text| is_uuid_of_version(text, b'1'), "must be a UUID of version 1"),
        "uuid3" => (|text| is_uuid_of_version(text, b'3'), "must be a UUID of version 3"),
        "uuid4" => (|text| is_uuid_of_version(text, b'4'), "must be a UUID of version 4"),
        "uuid5" => (|text| is_uuid_of_version(text, b'5'), "must be a UUID of version 5"),
        "uuid7" => (|text| is_uuid_of_version(text, b'7'), "must be a UUID of version 7"),
        "ipvanyaddress" => (|text| text.parse::<IpAddr>().is_ok(), "must be an IPv4 or IPv6 address"),
        "base64" | "byte" => (|text| is_base64(text, b"+/"), "must be in base64"),
        "base64url" => (|text| is_base64(text, b"-_"), "must be in URL-safe base64"),
        // These say how a string is used, and take any.
        "password" | "binary" | "path" => (|_| true, ""),
        "uri" | "url" => (is_uri, "must be an absolute URI, with a scheme and no spaces"),
        _ => return None,
    };
    Some(Format { accepts, demand })
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn is_date(text: &str) -> bool {
    let date = fields(text, '-', [4, 2, 2]).and_then(|[year, month, day]| {
        let month = time::Month::try_from(month as u8).ok()?;
        time::Date::from_calendar_date(year, month, day as u8).ok()
    });
    date.is_some()
}

/// RFC 3339's `full-time`.
fn is_time(text: &str) -> bool {
    const MINUTES_PER_DAY: i32 = 24 * 60;
    let Some((clock, zone)) = text.find(['Z', 'z', '+', '-']).and_then(|at| text.split_at_checked(at)) else {
        return false;
    };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let (Some([hour, minute, second]), Some(offset)) = (fields(clock, ':', [2, 2, 2]), offset_minutes(zone)) else {
        return false;
    };
    let may_leap = (hour * 60 + minute - offset).rem_euclid(MINUTES_PER_DAY) == MINUTES_PER_DAY - 1;
    is_digits(fraction) && hour < 24 && minute < 60 && (second < 60 || (second == 60 && may_leap))
}

fn offset_minutes(zone: &str) -> Option<i32> {
    let (sign, offset) = match zone.split_at_checked(1)? {
        ("Z" | "z", "") => return Some(0),
        ("+", offset) => (1, offset),
        ("-", offset) => (-1, offset),
        _ => return None,
    };
    let [hours, minutes] = fields(offset, ':', [2, 2])?;
    (hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes))
}

/// Numbers with exactly these counts of digits, between separators.
fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i32; N]> {
    let mut parts = text.split(separator);
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        *number = parts.next().filter(|part| part.len() == width && is_digits(part))?.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

/// ISO 8601's form, which unlike RFC 3339's allows fractions, skipped units and a sign. Clients' libraries write them.
fn is_duration(text: &str) -> bool {
    let Some(amounts) = text.strip_prefix("-P").or(text.strip_prefix('P')) else { return false };
    match amounts.split_once('T') {
        Some((date, time)) => has_units(date, "YMD") && !time.is_empty() && has_units(time, "HMS"),
        None => !amounts.is_empty() && (has_units(amounts, "YMD") || has_units(amounts, "W")),
    }
}

/// Whether the text is made of numbers that are each followed by one of the units, in their order.
fn has_units(mut text: &str, units: &str) -> bool {
    for unit in units.chars() {
        if let Some((amount, rest)) = text.split_once(unit) {
            if !amount.splitn(2, ['.', ',']).all(is_digits) {
                return false;
            }
            text = rest;
        }
    }
    text.is_empty()
}

/// RFC 5321's mailbox, with RFC 6531's letters beyond ASCII.
fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_atom =
        |atom: &str| !atom.is_empty() && atom.chars().all(|c| c.is_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c));
    let is_quoted = local.strip_prefix('"').is_some_and(|rest| rest.ends_with('"'));
    let is_domain = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => match address.strip_prefix("IPv6:") {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => address.parse::<Ipv4Addr>().is_ok(),
        },
        None => domain.split('.').all(is_label),
    };
    (is_quoted || local.split('.').all(is_atom)) && is_domain
}

fn is_hostname(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    name.is_ascii() && name.len() <= 253 && name.split('.').all(is_label)
}

fn is_label(label: &str) -> bool {
    (1..=63).contains(&label.len())
        && label.trim_matches('-') == label
        && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || !b.is_ascii())
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
}

fn is_uuid_of_version(text: &str, version: u8) -> bool {
    is_uuid(text) && text.as_bytes().get(14) == Some(&version)
}

/// With or without padding and line breaks. `symbols` are the two digits beyond letters and numerals.
fn is_base64(text: &str, symbols: &[u8]) -> bool {
    let digits = text.trim_end_matches(['=', '\r', '\n']).bytes().filter(|b| !b"\r\n".contains(b));
    digits.clone().all(|b| b.is_ascii_alphanumeric() || symbols.contains(&b)) && digits.count() % 4 != 1
}

/// Only what every parser of URLs insists on.
fn is_uri(text: &str) -> bool {
    uri::scheme(text).is_some() && !text.bytes().any(|b| b <= b' ')
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}
