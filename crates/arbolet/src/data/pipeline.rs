//! Spreads a file's chunks over threads, and puts their results back in order.

use std::sync::{Mutex, mpsc};
use std::thread;

use super::{Batch, Chunk, Opened, Reader};
use crate::{Error, Result, usable_threads};

impl Reader<'_> {
    /// Gives each batch to `work` on one of `threads` threads, where 0 means one for each core.
    /// The results go to `emit` on the calling thread, in the file's order.
    ///
    /// It stops at the first error in that order. Only a few batches per thread exist at a time.
    pub fn for_each_batch<T: Send, E: From<Error>>(
        self,
        threads: usize,
        work: impl Fn(&Batch) -> Result<T> + Sync,
        mut emit: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = usable_threads(threads);
        let Self { name, n_features, opened: Opened { source, parser, .. } } = self;
        let source = Mutex::new(source);
        let worker = |queue: mpsc::SyncSender<mpsc::Receiver<Result<T>>>| {
            let (mut chunk, mut batch) = (Chunk::default(), Batch::new(n_features));
            while let Ok(mut source) = source.lock() {
                // The place in the queue is taken under the lock, so it is the chunk's own.
                let (result, place) = mpsc::sync_channel(1);
                if queue.send(place).is_err() {
                    return;
                }
                let read = source.next(&mut chunk);
                drop(source);
                if read == Ok(false) {
                    return;
                }
                batch.clear();
                let parsed = read.and_then(|_| parser.parse(&chunk, &mut batch));
                let outcome = parsed.map_err(|error| error.at(&name)).and_then(|()| work(&batch));
                let failed = outcome.is_err();
                if result.send(outcome).is_err() || failed {
                    return;
                }
            }
        };
        thread::scope(|scope| {
            let (queue, places) = mpsc::sync_channel(2 * threads);
            for queue in std::iter::repeat_n(queue, threads) {
                thread::Builder::new()
                    .spawn_scoped(scope, || worker(queue))
                    .map_err(Error::from)?;
            }
            // A place without a result marks the end of the file.
            let mut outcomes = places.into_iter().map_while(|place| place.recv().ok());
            outcomes.try_for_each(|outcome| emit(outcome?))
        })
    }
}
