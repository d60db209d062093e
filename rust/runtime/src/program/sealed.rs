//! Values as bytes behind a checksum, so that damage is seen before the driver gets them.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("checked sources and compiled code are plain data")
}

pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let body = encode(value);
    [blake3::hash(&body).as_bytes(), &body[..]].concat()
}

pub fn open<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (checksum, body) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    (blake3::hash(body) == *checksum).then(|| postcard::from_bytes(body).ok())?
}
