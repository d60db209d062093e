//! A launch's grid as the user gave it, and its check against the device and the kernel.

use cuprite_backend::{DeviceInfo, Error, Function, Grid, Result, error};

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub size: Size,
    pub shared_bytes: u32,
    pub cooperative: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Size {
    /// At least this many threads along each axis, in blocks of our choice.
    Cover([u64; 3]),
    Exact {
        blocks: [u64; 3],
        threads: [u32; 3],
    },
}

impl Shape {
    pub fn cover(threads: u64) -> Self {
        Self { size: Size::Cover([threads, 1, 1]), shared_bytes: 0, cooperative: false }
    }

    pub fn of(blocks: u64, threads: u32) -> Self {
        Self {
            size: Size::Exact { blocks: [blocks, 1, 1], threads: [threads, 1, 1] },
            ..Self::cover(0)
        }
    }

    /// The grid to launch, or none if it has no threads.
    #[inline]
    pub(crate) fn resolve(&self, device: &DeviceInfo, function: &Function) -> Result<Option<Grid>> {
        let (limits, kernel) = (&device.limits, &function.attributes);
        let (blocks, threads) = match self.size {
            Size::Exact { blocks, threads } => (blocks, threads),
            Size::Cover(extent) => cover(extent, kernel.max_threads_per_block),
        };
        let over = |asked: u64, what: &str, limit: u64| -> Error {
            let name = &function.name;
            error!(
                Argument,
                "{name} was launched with {asked} {what}, but the limit on {} is {limit}",
                device.name
            )
        };
        let per_block = threads.iter().fold(1u64, |product, &n| product.saturating_mul(n.into()));
        let most = kernel.max_threads_per_block.min(limits.threads_per_block);
        if per_block > most.into() {
            let what = if most < limits.threads_per_block {
                "threads a block, which its registers or __launch_bounds__ restrict"
            } else {
                "threads a block"
            };
            return Err(over(per_block, what, most.into()));
        }
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let (most_threads, most_blocks) =
                (limits.block_dimensions[axis], limits.grid_dimensions[axis]);
            if threads[axis] > most_threads {
                return Err(over(
                    threads[axis].into(),
                    &format!("threads along {name}"),
                    most_threads.into(),
                ));
            }
            if blocks[axis] > most_blocks.into() {
                return Err(over(
                    blocks[axis],
                    &format!("blocks along {name}"),
                    most_blocks.into(),
                ));
            }
        }
        if self.shared_bytes > kernel.max_dynamic_shared_bytes {
            let what = format!(
                "bytes of dynamic shared memory, beside {} static",
                kernel.static_shared_bytes
            );
            return Err(over(
                self.shared_bytes.into(),
                &what,
                kernel.max_dynamic_shared_bytes.into(),
            ));
        }
        let block_count = blocks.iter().product::<u64>();
        if block_count == 0 || per_block == 0 {
            return Ok(None);
        }
        if self.cooperative {
            let resident = function.module.resident_blocks(
                function.handle,
                per_block as u32,
                self.shared_bytes,
            )?;
            let most = u64::from(resident) * u64::from(device.multiprocessors);
            if block_count > most {
                return Err(over(
                    block_count,
                    "cooperative blocks, which must all run at once",
                    most,
                ));
            }
        }
        let blocks = blocks.map(|count| count as u32);
        Ok(Some(Grid {
            blocks,
            threads,
            shared_bytes: self.shared_bytes,
            cooperative: self.cooperative,
        }))
    }
}

/// Blocks of 256 threads fill every current GPU; a row of 32 keeps a warp's accesses together.
#[inline]
fn cover(extent: [u64; 3], most_threads: u32) -> ([u64; 3], [u32; 3]) {
    let budget = 1u32 << most_threads.clamp(1, 256).ilog2();
    let x = if extent[1] <= 1 && extent[2] <= 1 { budget } else { budget.min(32) };
    let z = if extent[2] <= 1 { 1 } else { (budget / x).min(2) };
    let threads = [x, budget / x / z, z];
    let blocks = |axis: usize| {
        let shift = threads[axis].trailing_zeros();
        (extent[axis] >> shift) + u64::from(extent[axis].trailing_zeros() < shift)
    };
    ([blocks(0), blocks(1), blocks(2)], threads)
}
