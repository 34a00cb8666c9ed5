//! The verb `model`, as calls to the library.

mod arguments;
mod json;
mod text;

use repair_analysis::model::{Error, Questions, ask};
use repair_api::{Access, Spec};

pub use self::arguments::{EXIT_CODES, Request};
pub use self::json::Json;
use crate::failure::Failure;
use crate::outcome::Status;
use crate::run::Run;

impl Run<'_> {
    pub fn model(&mut self, request: &Request) -> Result<Status, repair_api::Error> {
        let given = request.input.spec.as_ref().map(Spec::draft).transpose()?;
        let image = self.open(Access::Read, None)?;
        let (spec, memory) = (self.choose(given, &image)?, image.memory()?);
        let Request { show, eval, at, why, .. } = request;
        let questions = Questions { show: show.clone(), evaluate: eval.clone(), offsets: at.clone(), why: why.clone() };
        let answers =
            match self.terminal.reading("building the model", || ask(&spec, memory, &self.options, &questions)) {
                Ok(answers) => self.outcome.answers.insert(answers),
                Err(Error::Run(error)) => return Err(error),
                Err(error) => {
                    let message = error.to_string();
                    self.outcome.failure = Some(Failure { kind: "question", message, hint: None, diagnostics: None });
                    return Ok(Status::Usage);
                }
            };
        if request.dot {
            self.terminal.print(|out| out.write_all(answers.graph().as_bytes()));
        } else if !self.arguments.json {
            text::show(self.terminal, self.arguments.verbose, answers);
        }
        Ok(Status::Answered)
    }
}
