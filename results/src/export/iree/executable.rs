//! Writes the `stream.executable` that holds our object file. Each entry point turns IREE's
//! bindings into pointers, and calls the part whose number is the workgroup's.

use indoc::formatdoc;
use tilewright_kernels::{Architecture, Entry};

use super::{
    Dispatch,
    tensor::{indented, list},
};

/// The attribute for the object file. It embeds the bytes: given a path, IREE would pass it to a
/// shell unquoted, and would prefer a file of the same name in the current folder.
pub(super) fn object_alias(object: &[u8]) -> String {
    let digits: String = object.iter().map(|byte| format!("{byte:02X}")).collect();
    let data = format!("dense<\"0x{digits}\"> : vector<{}xi8>", object.len());
    format!("#kernels = #hal.executable.object<{{path = \"kernels.o\", data = {data}}}>")
}

pub(super) fn text(dispatches: &[Dispatch], architecture: Architecture) -> String {
    let architecture = match architecture {
        Architecture::Aarch64 => "arm_64".to_owned(),
        other => other.to_string(),
    };
    let exports = indented(&dispatches.iter().map(export).collect::<String>(), 1);
    let functions = indented(&dispatches.iter().map(function).collect::<String>(), 2);
    formatdoc! {r#"
        stream.executable private @tilewright attributes {{hal.executable.objects = #hal.executable.objects<{{
            #hal.executable.target<"llvm-cpu", "embedded-elf-{architecture}"> = [#kernels],
            #hal.executable.target<"llvm-cpu", "system-elf-{architecture}"> = [#kernels]}}>}} {{
        {exports}
          builtin.module {{
        {functions}
          }}
        }}
    "#}
}

fn export(dispatch: &Dispatch) -> String {
    formatdoc! {"
        stream.executable.export public @{} workgroups() -> (index, index, index) {{
          %parts = arith.constant {} : index
          %one = arith.constant 1 : index
          stream.return %parts, %one, %one : index, index, index
        }}
    ", dispatch.entry(), dispatch.kernel.parts()}
}

fn function(dispatch: &Dispatch) -> String {
    let [a, b, c] = dispatch.operand_bytes();
    let further =
        (0..).zip(dispatch.epilogue_bytes()).map(|(at, bytes)| (format!("operand{at}"), bytes));
    // IREE binds the inputs in their order, and then the results.
    let mut bindings = vec![("a".to_owned(), a), ("b".to_owned(), b)];
    bindings.extend(further.clone().chain([("c".to_owned(), c)]));
    let scratch = if dispatch.scratch_bytes == 0 {
        "%own_scratch = arith.constant 0 : index".to_owned()
    } else {
        bindings.push(("scratch".to_owned(), dispatch.total_scratch_bytes()));
        formatdoc! {"
            %scratch_bytes = arith.constant {} : index
            %skipped = arith.muli %part, %scratch_bytes : index
            %own_scratch = arith.addi %scratch, %skipped : index", dispatch.scratch_bytes}
    };
    let parameters =
        list(bindings.iter().map(|(name, _)| format!("%{name}_binding: !stream.binding")));
    let addresses: String = bindings.iter().map(|(name, bytes)| address(name, *bytes)).collect();
    let body = indented(&(addresses + &scratch), 1);
    let (entry, part) = (dispatch.entry(), format!("{}{}", dispatch.symbol, Entry::Part.suffix()));
    let arguments = ["a", "b", "c", "own_scratch", "part"].map(str::to_owned).into_iter();
    let arguments =
        Vec::from_iter(arguments.chain(further.map(|(name, _)| name)).map(|it| format!("%{it}")));
    let (types, arguments) = (list(arguments.iter().map(|_| "index")), list(&arguments));
    formatdoc! {"
        func.func private @{part}({types}) attributes {{hal.import.static}}
        func.func @{entry}({parameters}) {{
          %zero = arith.constant 0 : index
          %part = stream.dispatch.workgroup.id[0] : index
        {body}
          func.call @{part}({arguments}) : ({types}) -> ()
          return
        }}
    "}
}

/// Binds `%name` to a binding's address. A binding may start anywhere in its buffer, so its offset
/// is added; as a memref of bytes, that needs no scaling.
fn address(name: &str, bytes: u64) -> String {
    formatdoc! {"
        %{name}_span = stream.binding.subspan %{name}_binding[%zero] : !stream.binding -> memref<{bytes}xi8>
        %{name}_view:4 = iree_codegen.extract_strided_metadata %{name}_span : memref<{bytes}xi8> -> memref<i8>, index, index, index
        %{name}_base = memref.extract_aligned_pointer_as_index %{name}_view#0 : memref<i8> -> index
        %{name} = arith.addi %{name}_base, %{name}_view#1 : index
    "}
}
