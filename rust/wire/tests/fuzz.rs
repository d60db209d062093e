//! The helper reads records from a ring in pieces, and a wild kernel may have written over them.

use cuprite_wire::{Extent, Launch, Record, algorithm::Algorithm};

#[test]
fn a_record_is_refused_or_survives_being_sent_again_in_pieces() {
    let extent = Extent { parameter: 1, address: 1 << 46, bytes: 52, writable: true };
    let launch = Launch {
        entry: 0x7f00_0000_1000,
        name: "saxpy",
        blocks: [300, 1, 1],
        threads: [256, 1, 1],
        shared_bytes: 0,
        cooperative: false,
        arguments: &[7; 24],
        extents: [extent; 5].into_iter().collect(),
    };
    let records = [
        Record::Launch(launch),
        Record::Algorithm(Algorithm::default()),
        Record::Fill { target: 1 << 46, count: 9, pattern: u64::MAX, width: 4 },
        Record::Map { range: 0..1 << 21, pinned: true },
    ];
    let encode = |record: &Record| postcard::to_stdvec(record).unwrap();
    cuprite_fuzz::bytes(&records.each_ref().map(encode), |bytes| {
        let Ok(record) = postcard::from_bytes::<Record>(bytes) else { return false };
        let sent = encode(&record);
        assert_eq!(encode(&postcard::from_bytes(&sent).unwrap()), sent);
        for length in 0..sent.len().min(256) {
            let part = postcard::from_bytes::<Record>(&sent[..length]);
            assert_eq!(part.unwrap_err(), postcard::Error::DeserializeUnexpectedEnd);
        }
        true
    });
}
