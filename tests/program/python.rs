//! `export --format python`. `python_package.py` has the calls.

use crate::support::{Outcome, Sandbox};

const GROUPED: &str = "\
name,m,n,k,trans_b,const_b,b_dtype,b_group,b_zero,scale_dtype,a_quant,epilogue
nibbles,?,5,?,1,1,u4,16,1,f16,,silu+mul
rounded,2,5,40,1,1,i8,32,0,f32,i8,
";

const WORKLOAD: &str = "\
name,batch,m,n,k,dtype,b_dtype,trans_b,lda,ldb,ldc,stride_b,stride_c,const_b,b_scale,alpha,beta,epilogue
plain,1,3,5,4
layer,1,?,5,4,f32,f16,1,,,,,,1,const,,,bias+relu
halves,1,3,?,?,f32,bf16,0,,,,,,1
update,1,?,?,?,f64,,0,?,?,?,,,0,,?,?
heads,1..4,3,2,4,f32,,0,6,,8,0,2
bytes,2,3,5,4,i8,,0,,,,,,0,,,,requant
counts,1,3,5,4,u8,,0,,,,,,0,,?,1
large,1,1500,1500,1500
";

#[test]
#[ignore = "needs NumPy, mypy and Python's headers"]
fn the_package_computes_checks_and_has_true_stubs() {
    let sandbox = Sandbox::new();
    sandbox.write("shapes.csv", WORKLOAD);
    sandbox.write("grouped.csv", GROUPED);
    sandbox.write("calls.py", include_str!("python_package.py"));
    sandbox.run("export shapes.csv 7x7x7 --format python --out fast");
    sandbox.run("export shapes.csv grouped.csv --format python --out fast");
    Outcome::of(&mut sandbox.tool("python3", "calls.py"), 0);

    let typed =
        "import numpy as np\nfrom fast import layer, plain\na = np.ones((3, 4), np.float32)\n";
    sandbox.write("right.py", format!("{typed}plain.run(a, a, out=plain.run(a, a))\n"));
    sandbox.write(
        "wrong.py",
        format!("{typed}layer.run(a, a, a)\nb = a.astype(np.int8)\nplain.run(a, b)\n"),
    );
    let errors = Outcome::of(&mut sandbox.tool("mypy", "--strict right.py wrong.py"), 1).stdout;
    assert!(errors.contains("Found 2 errors in 1 file") && errors.contains("PackedB"), "{errors}");
}

#[test]
fn it_overwrites_no_code_of_the_users_and_names_what_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.write("__init__.py", "VERSION = 1\n");
    sandbox.write("shapes.csv", "name,m,n,k\nlambda,2,2,2\n");
    sandbox.refuses("export 2x2x2 --format python --out .", "__init__.py is not from an export");
    sandbox.refuses("export shapes.csv --format python --out fast", "a module named \"lambda\"");
    let mut export = sandbox.command("export 2x2x2 --format python --out fast");
    assert!(Outcome::of(export.env("PYTHON", "true"), 1).stderr.contains("C headers of Python"));
    assert!(
        Outcome::of(export.env("PYTHON", "absent"), 1).stderr.contains("absent does not start")
    );
}
