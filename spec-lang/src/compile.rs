//! The pipeline.

use std::io;

use crate::diagnostics::{Diagnostics, Problems};
use crate::syntax::ast::Ast;
use crate::typed::OverTime;
use crate::{Spec, analysis, lower, syntax};

/// Compiles the spec `text`, which errors and imports know by the path `name`.
///
/// `import` reads another file, once. It gets the imported path joined to the importing file's folder,
/// with `.` and `..` worked out.
pub fn compile(
    name: &str,
    text: &str,
    import: &mut dyn FnMut(&str) -> io::Result<String>,
) -> Result<Spec, Diagnostics> {
    let mut problems = Problems::default();
    lower_and_analyse(syntax::load(&[(name, text)], import, &mut problems), problems)
}

/// Compiles a spec again, with the declarations in `text` after its own. Errors call that file `name`.
pub fn extend(spec: &Spec, name: &str, text: &str) -> Result<Spec, Diagnostics> {
    let mut problems = Problems::default();
    lower_and_analyse(syntax::reload(spec, Some((name, text)), &mut problems), problems)
}

fn lower_and_analyse(ast: Ast, mut problems: Problems) -> Result<Spec, Diagnostics> {
    let mut draft = lower::lower(&ast, false, &mut problems);
    if !problems.is_stopped() {
        let depths = analysis::stratify(&mut draft, &mut problems);
        analysis::check_growth(&mut draft, &mut problems);
        if problems.is_empty() {
            let implicit = analysis::implicit_constraints(&mut draft);
            analysis::order_requirements(&mut draft);
            analysis::order_constraints(&mut draft, implicit, &depths);
            problems.check(draft.exprs.within_limits(ast.start()));
        }
    }
    if problems.is_empty() && ast.is_over_time() {
        draft.spec.over_time = over_time(&ast, &mut problems).map(Box::new);
    }
    if problems.is_empty() { Ok(draft.finish(ast.files)) } else { Err(problems.locate(&ast.files)) }
}

fn over_time(ast: &Ast, problems: &mut Problems) -> Option<OverTime> {
    let mut draft = lower::lower(ast, true, problems);
    let turned = draft.turned.filter(|_| problems.is_empty())?;
    analysis::keep_properties(&mut draft);
    analysis::stratify(&mut draft, problems);
    problems.check(draft.exprs.within_limits(ast.start()));
    let (properties, histories) = (std::mem::take(&mut draft.properties), std::mem::take(&mut draft.histories));
    Some(OverTime { spec: draft.finish(ast.files.clone()), properties, histories, turned })
}
