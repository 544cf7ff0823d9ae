//! The secret key, its file, and the evaluation key that follows from it.

use blindsight_shared::envelope::{self, Envelope, Header, Kind, OVERHEAD_BYTES};
use blindsight_shared::{Fingerprint, KeyParams, ModelId};
use zeroize::Zeroizing;

use crate::Error;
use crate::scheme::{Secret, profile_of};

/// A secret key, with the key parameters of the model that it is being used for.
///
/// The secret is wiped when this is dropped.
pub struct Key {
    pub(crate) secret: Box<dyn Secret>,
    params: KeyParams,
}

impl Key {
    /// The longest secret key file: an envelope around the seed and the key parameters.
    pub const MAX_FILE_BYTES: usize = OVERHEAD_BYTES + 32 + KeyParams::MAX_JSON_BYTES;

    /// Draws a new key from the system's randomness.
    pub fn generate(params: KeyParams) -> Result<Self, Error> {
        let secret = profile_of(&params)?.generate()?;
        Ok(Self { secret, params })
    }

    /// Reads a secret key file.
    pub fn from_bytes(file: &[u8]) -> Result<Self, Error> {
        let Envelope {
            header, payload, ..
        } = Envelope::open(file, Kind::SecretKey)?;
        let (seed, json) = (payload.split_first_chunk()).ok_or(envelope::Error::Truncated)?;
        let params = KeyParams::from_json(json)?;
        let secret = profile_of(&params)?.secret(seed);
        let key = Self { secret, params };
        if header != key.header(Kind::SecretKey, 1) {
            return Err(envelope::Error::Altered.into());
        }
        Ok(key)
    }

    /// The secret key file: the seed, and a copy of the key parameters.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let json = self.params.to_json();
        let payload = Zeroizing::new([self.secret.seed().as_slice(), json.as_bytes()].concat());
        Zeroizing::new(self.header(Kind::SecretKey, 1).seal(0, &payload))
    }

    /// The same key for another model of the same profile. Its evaluation key stays valid.
    pub fn with_params(self, params: KeyParams) -> Result<Self, Error> {
        self.header(Kind::SecretKey, 1)
            .expect_profile(&params.profile)?;
        profile_of(&params)?;
        Ok(Self { params, ..self })
    }

    /// The key parameters in use.
    pub fn params(&self) -> &KeyParams {
        &self.params
    }

    /// The key's public name.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(self.secret.fingerprint())
    }

    /// How many parts the evaluation key has.
    pub fn part_count(&self) -> usize {
        self.secret.part_count()
    }

    /// The length of [`evaluation_part`](Self::evaluation_part), known without making it.
    pub fn part_bytes(&self, part: usize) -> usize {
        OVERHEAD_BYTES + self.secret.part_bytes(part)
    }

    /// One part of the evaluation key, in its envelope. The parts in order are the key's file.
    ///
    /// Parts can be made in any order and on any thread, and are the same bytes each time.
    ///
    /// # Panics
    ///
    /// If `part` is not below [`part_count`](Self::part_count).
    pub fn evaluation_part(&self, part: usize) -> Vec<u8> {
        let header = self.header(Kind::EvaluationKey, self.part_count() as u32);
        header.seal(part as u32, &self.secret.part(part))
    }

    /// The key parameters in an envelope. After the parts, it lets their file encrypt.
    pub fn evaluation_appendix(&self) -> Vec<u8> {
        let header = self.header(Kind::EvaluationKey, 1);
        header.seal_appendix(self.params.to_json().as_bytes())
    }

    pub(crate) fn header(&self, kind: Kind, count: u32) -> Header {
        Header {
            kind,
            profile: self.params.profile.clone(),
            key: self.fingerprint(),
            model: match kind {
                Kind::SecretKey | Kind::EvaluationKey | Kind::Appendix => ModelId::default(),
                Kind::Input | Kind::Output => self.params.model_id,
            },
            count,
        }
    }
}
