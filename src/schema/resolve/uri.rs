//! As much of RFC 3986 as it takes to match a `$ref` with an `$id`.

/// Resolves a reference without a fragment against a base.
pub fn join(base: &str, reference: &str) -> String {
    if scheme(reference).is_some() {
        return reference.into();
    }
    if reference.starts_with("//") {
        return [scheme(base).unwrap_or_default(), ":", reference].concat();
    }
    let path_start = match base.split_once("://") {
        Some((_, rest)) => base.len() - rest.trim_start_matches(|c| c != '/').len(),
        None => 0,
    };
    let (origin, path) = base.split_at_checked(path_start).unwrap_or_default();
    let folder = path.rsplit_once('/').filter(|_| !reference.starts_with('/')).map_or("", |(folder, _)| folder);
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(reference.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    let end = if reference.ends_with('/') && !segments.is_empty() { "/" } else { "" };
    [origin, "/", &segments.join("/"), end].concat()
}

/// What stands before the colon of an absolute URI.
pub fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b));
    is_scheme.then_some(scheme)
}
