//! The 16-byte names of keys and models, written in hexadecimal wherever they are text.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(#[serde(with = "hex")] pub [u8; 16]);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl FromStr for $name {
            type Err = hex::FromHexError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                hex::FromHex::from_hex(text).map(Self)
            }
        }
    };
}

id! {
    /// Names a calibrated model. The default, all zeros, marks a file that belongs to no model.
    ModelId
}

id! {
    /// Names a secret key in public, and so the evaluation key and ciphertexts made with it.
    Fingerprint
}
