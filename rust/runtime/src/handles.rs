//! The numbers by which another language names our objects.
//!
//! A handle holds a generation, so one that is stale or of another type finds nothing instead of
//! finding someone else's object. 0 is never a handle.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

pub type Handle = u64;
pub type Object = Arc<dyn Any + Send + Sync>;

struct Entry {
    /// The [`crate::Device::id`] whose closing removes this entry.
    owner: Option<u64>,
    object: Object,
}

static TABLE: LazyLock<RwLock<SlotMap<DefaultKey, Entry>>> = LazyLock::new(RwLock::default);

fn key(handle: Handle) -> DefaultKey {
    KeyData::from_ffi(handle).into()
}

pub fn insert(owner: Option<u64>, object: Object) -> Handle {
    TABLE.write().insert(Entry { owner, object }).data().as_ffi()
}

pub fn get<T: Any + Send + Sync>(handle: Handle) -> Option<Arc<T>> {
    TABLE.read().get(key(handle))?.object.clone().downcast().ok()
}

/// Cheaper than [`get`], for a `look` that is quick and never blocks.
#[inline]
pub fn peek<T: Any, R>(handle: Handle, look: impl FnOnce(&T) -> R) -> Option<R> {
    TABLE.read().get(key(handle))?.object.downcast_ref().map(look)
}

pub fn get_each<T: From<Option<Object>>, C: FromIterator<T>>(
    handles: impl Iterator<Item = Handle>,
) -> C {
    let table = TABLE.read();
    handles.map(|handle| table.get(key(handle)).map(|entry| entry.object.clone()).into()).collect()
}

/// The object is returned so that its destructor runs outside the table's lock.
pub fn remove(handle: Handle) -> Option<Object> {
    TABLE.write().remove(key(handle)).map(|entry| entry.object)
}

pub fn remove_owned_by(device: u64) -> Vec<Object> {
    let mut removed = Vec::new();
    TABLE.write().retain(|_, entry| {
        let owned = entry.owner == Some(device);
        removed.extend(owned.then(|| entry.object.clone()));
        !owned
    });
    removed
}
