//! `export --template`: renders the user's template with the answers.

use std::path::Path;

use itertools::Itertools;
use tilewright_results::{ExportError, internal::replace_file};

use super::Arguments;
use crate::{
    cli::{Failure, output, overwrite::check_output},
    template::{Template, TemplateError},
    tuning_file::FileProblem,
};

impl Arguments {
    pub(super) fn render(&mut self, path: &Path) -> Result<(), Failure> {
        let in_template = |error: TemplateError| {
            let line = error.line().map(|line| format!(", line {line}")).unwrap_or_default();
            Failure::BadInput(format!("{}{line}: {error}", path.display()))
        };
        let (inputs, template) = (self.options.read()?, Template::read(path).map_err(in_template)?);
        let target = match &self.target[..] {
            [] => "host",
            [target] => target,
            _ => return Err(Failure::bad_input("--template takes one --target")),
        };
        let out = self.out.join(rendered_name(path));
        self.check_out(&out, path, &inputs.problems)?;
        let mut answerer = self.options.open(self.given.config.as_deref())?;
        let products = answerer.answer_on(inputs.products.items(), target)?;
        let files = answerer.answer_files(&inputs.problems, target)?;
        let written = replace_file(&out, &template.render(&products, &files).map_err(in_template)?);
        written.map_err(|cause| ExportError::Write { path: out.clone(), cause })?;
        if !self.options.json {
            return output::line(out.display());
        }
        products.iter().try_for_each(output::json)?;
        files.iter().try_for_each(output::json)
    }

    /// `kernel.c.j2` is a natural name for a template that lies beside `kernel.c`.
    fn check_out(
        &self,
        out: &Path,
        template: &Path,
        problems: &[FileProblem],
    ) -> Result<(), Failure> {
        let inputs = self.options.paths().chain([template]);
        check_output(out, inputs, "the export would overwrite a file that it reads")?;
        problems.iter().unique_by(|problem| problem.path()).try_for_each(|problem| {
            let file = problem.path().display();
            let cause = format!("the export would overwrite a file that {file} names");
            check_output(out, problem.named_files(), &cause)
        })
    }
}

/// A template's own name, without `.j2`.
fn rendered_name(template: &Path) -> &Path {
    let has_suffix = template.extension().is_some_and(|it| it.eq_ignore_ascii_case("j2"));
    let name = if has_suffix { template.file_stem() } else { template.file_name() };
    name.unwrap_or_default().as_ref()
}
