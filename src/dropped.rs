//! The settings that could not be honoured, for the `x-toolgate-dropped` header.

const MOST_NAMES: usize = 32;
const LONGEST_NAME: usize = 64;

/// A list of names, each once.
#[derive(Default)]
pub struct Dropped(Vec<String>);

impl Dropped {
    /// The name may be the client's own text, so only what is safe in a header is kept of it.
    pub fn note(&mut self, name: &str) {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' };
        if self.0.len() < MOST_NAMES && !self.0.iter().any(|noted| noted == name) {
            let name: String = name.chars().take(LONGEST_NAME).map(safe).collect();
            if !self.0.contains(&name) {
                self.0.push(name);
            }
        }
    }

    pub fn header(&self) -> String {
        self.0.join(", ")
    }
}
