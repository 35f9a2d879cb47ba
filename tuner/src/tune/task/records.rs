//! What a task writes to the database.

use std::mem;

use tilewright_kernels::GENERATOR_VERSION;
use tilewright_results::internal::{Status, Timing, Trial, Winner};

use super::Task;
use crate::tune::{Event, Failure, Halt, Session, contest::Entrant};

impl Task {
    pub(super) fn record(
        &mut self,
        session: &mut Session,
        entrant: Entrant,
        outcome: Result<Timing, Failure>,
    ) -> Result<(), Halt> {
        let (status, detail, timing) = match outcome {
            Ok(timing) => (Status::Ok, String::new(), Some(timing)),
            Err(Failure { status, detail }) => (status, detail, None),
        };
        let Entrant { config, hash: code_hash } = entrant;
        let trial =
            Trial { config, code_hash, generator: GENERATOR_VERSION, status, detail, timing };
        session.database.record(session.run, &self.key, &trial)?;
        if timing.is_none() {
            self.disqualify(session, &trial)?;
        }
        self.standing.trials += 1;
        self.standing.failures += u64::from(timing.is_none());
        (session.observe)(Event::Trial(&self.standing, &trial));
        Ok(())
    }

    /// No query may get a config that has failed, be it this run's winner or a stale former one.
    fn disqualify(&mut self, session: &Session, failed: &Trial) -> Result<(), Halt> {
        let config = failed.config.to_compact_json();
        let own = self.standing.winner.take_if(|winner| winner.code_hash == failed.code_hash);
        let former = self.claims.iter().map(|claim| &claim.winner);
        let former = former.filter(|it| it.config == config || it.code_hash == failed.code_hash);
        for code in former.map(|it| it.code_hash).chain(own.map(|it| it.code_hash)) {
            session.database.disqualify(&self.key, code)?;
        }
        Ok(())
    }

    /// Stores the champion if it is new, so that a query has it whenever the run ends, and says
    /// whether it was.
    pub(super) fn publish(&mut self, session: &mut Session, is_final: bool) -> Result<bool, Halt> {
        let Some(champion) = &self.contest.champion else { return Ok(false) };
        let is_new = self
            .standing
            .winner
            .as_ref()
            .is_none_or(|winner| winner.code_hash != champion.code_hash);
        if is_new || is_final {
            let winner =
                Winner { interval: champion.interval.filter(|_| is_final), ..champion.clone() };
            session.database.claim(
                session.run,
                &self.key,
                &winner,
                &mem::take(&mut self.claims),
            )?;
            (self.standing.winner, self.last_gain) = (Some(winner), self.standing.trials);
        }
        if is_new && !is_final {
            (session.observe)(Event::Improved(&self.standing));
        }
        Ok(is_new)
    }
}
