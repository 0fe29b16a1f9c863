//! The tasks that carry out jobs. The runtime swallows a task's panic, and its job would then be awaited for ever.

use std::future::pending;

use tokio::task::JoinSet;

use crate::error::Error;

#[derive(Default)]
pub struct Tasks(JoinSet<()>);

impl Tasks {
    pub fn start(&mut self, task: impl Future<Output = ()> + 'static) {
        self.0.spawn_local(task);
    }

    /// Resolves only when a task has panicked. It may be cancelled and called again.
    pub async fn crash(&mut self) -> Error {
        while let Some(ended) = self.0.join_next().await {
            if let Err(cause) = ended {
                return Error::surroundings(format!("a bug in glla ended a job: {cause}"))
                    .hint("the work is kept; `glla bug` writes a report, and `glla run` goes on");
            }
        }
        pending().await
    }

    /// Resolves when every task has finished or panicked.
    pub async fn ended(&mut self) {
        while self.0.join_next().await.is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::oneshot;
    use tokio::task::{LocalSet, yield_now};

    use super::*;

    #[tokio::test]
    async fn only_a_panic_is_a_crash_and_it_is_named_while_other_tasks_run() {
        let test = async {
            let (mut tasks, (finished, finish)) = (Tasks::default(), oneshot::channel());
            tasks.start(async { finished.send(()).unwrap() });
            finish.await.unwrap();
            assert_eq!(tasks.crash().now_or_never(), None);

            tasks.start(pending());
            tasks.start(async { panic!("out of range") });
            let error = tasks.crash().await;
            assert!(error.kind.exit_code() == 3 && error.message.contains("out of range"), "{error}");
        };
        LocalSet::new().run_until(test).await;
    }

    #[tokio::test]
    async fn the_end_comes_after_the_last_task_even_if_one_panics() {
        let test = async {
            let (mut tasks, (finished, mut finish)) = (Tasks::default(), oneshot::channel());
            tasks.start(async { panic!("while stopping") });
            tasks.start(async {
                yield_now().await;
                finished.send(()).unwrap();
            });
            tasks.ended().await;
            assert_eq!(finish.try_recv(), Ok(()));
        };
        LocalSet::new().run_until(test).await;
    }
}
