//! Convolutions in CSV, in the file of misses, and on the command line.

use std::{env, fs, process};

use super::*;

pub const SAMPLE: &str = include_str!("samples/convolutions.csv");

const SIZES: &str = "channels,height,width,filters,kernel";
const PLAIN: &str = "1: conv 4x8x9 filters=6 kernel=3";

fn workload(text: &str) -> Workload {
    let mut warn = |warning| panic!("{warning}");
    Workload::new(format::read(text.as_bytes(), &Place::whole("w"), &mut warn).unwrap())
}

/// One convolution, with these further columns.
fn table(titles: &str, cells: &str) -> String {
    format!("{SIZES},{titles}\n4,8,9,6,3,{cells}\n")
}

#[test]
fn a_table_may_mix_both_operations() {
    let expected = [
        "0.5: conv 1..8x3x1080x1920 filters=64 kernel=7 stride=2 pad=3 layout=nchw bias+relu",
        "4: conv 32x17x17 filters=32 kernel=1x7 dilation=1x2 pad=0x6x0x5 groups=32 bias+clamp(0:6)",
        "1: conv 1024x7x7 filters=512 kernel=3 pad=1 winograd=0",
        "1: 1x1000x2048 f32 bias",
    ];
    assert_eq!(problems(SAMPLE), expected);
    let without_op = SAMPLE.replace(",op,", ",").replace(",conv,", ",").replace(",matmul,", ",");
    assert_eq!(problems(&without_op), expected);
}

#[test]
fn what_is_printed_reads_back_and_has_only_the_columns_that_it_needs() {
    assert_eq!(workload(&workload(SAMPLE).to_csv()), workload(SAMPLE));
    let expected = "name,op,batch,channels,height,width,filters,kernel,stride,dilation,pad,groups,\
                    winograd,epilogue,weight,layout\n\
                    conv_2x4x8x9_f6_k3_s2x1_g2,conv,2,4,8,9,6,3,2x1,1,0,2,1,none,1,nhwc\n";
    assert_eq!(workload(&table("batch,stride,groups", "2,2x1,2")).to_csv(), expected);
    assert!(workload("m,n,k\n1,2,3").to_csv().starts_with("name,batch,m,n,k,trans_a,"));
}

#[test]
fn frameworks_and_spreadsheets_have_their_own_spellings() {
    let text = "Op;In Channels;Height;Width;out_channels;kernel_size;Strides;Padding;Layout\n\
                Conv2d;4,0;8;9;6;(3, 3);2,0;[1, 0, 1, 0];channels_first\n";
    assert_eq!(problems(text), [format!("{PLAIN} stride=2 pad=1x0 layout=nchw")]);
    assert_eq!(
        problems(&table("stride,pad", "2.0,\"3,0\"")),
        [format!("{PLAIN} stride=2 pad=3x0")]
    );
    let ambiguous = table("pad", "3.0").replace(',', ";").replace('.', ",");
    assert!(refusal(&ambiguous).contains("column pad: \"3,0\" may be one number or two"));
}

#[test]
fn a_cell_of_the_other_operation_may_only_restate_what_holds() {
    assert_eq!(problems(&table("dtype,const_b,trans_b,beta", "fp32,1,0,0")), [PLAIN]);
    assert_eq!(problems(&table("op,m,n,k", "conv,42,6,36")), [PLAIN]);
    for (title, cell) in [("dtype", "f64"), ("const_b", "0"), ("lda", "40"), ("n", "6")] {
        let expected =
            format!("w, line 2: column {title}: {cell:?} does not apply to a convolution");
        assert!(refusal(&table(title, cell)).starts_with(&expected), "{title}");
    }
    let product = |stride| format!("op,m,n,k,stride,{SIZES}\nmatmul,1,2,3,{stride}");
    assert_eq!(problems(&product(1)), ["1: 1x2x3 f32"]);
    assert!(refusal(&product(2)).contains("column stride: \"2\" does not apply to a product"));
}

#[test]
fn notes_beside_products_stay_notes() {
    let (found, warnings) = read("op,m,n,k,stride,stride,kernel\nconv,1,2,3,2,2,avx").unwrap();
    assert_eq!((found, warnings.len()), (vec!["1: 1x2x3 f32".into()], 3));
    assert_eq!(warnings[2], "w, line 2: ignored column \"op\"");
    assert!(warnings[1].ends_with("needs all of channels, height, width, filters and kernel"));
    let (found, warnings) = read(table("m,n,k", "42,6,36")).unwrap();
    assert_eq!(found, ["1: 42x6x36 f32"]);
    assert!(warnings[0].contains("ignored the cells of a convolution"));
}

#[test]
fn a_row_of_totals_is_no_convolution() {
    let (found, warnings) = read(table("name", "a\n4,8,9,6,3,b\n8,16,18,12,6,Total")).unwrap();
    assert_eq!((found.len(), &*warnings[0]), (2, "w, line 4: skipped a row of totals"));
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (text, start) in [
        ("channels,height,width,kernel\n".into(), "1: the header has no column filters; channels,"),
        (format!("{SIZES}\n4,8,,6,3"), "2: column width: a size is required"),
        (format!("{SIZES}\n4,8,1..9,6,3"), "2: column width: expected a whole number"),
        (format!("{SIZES}\n4,8,2,6,3"), "2: it has no output"),
        (table("pad,padding", "1,1"), "1: the header has column pad twice"),
        (table("op", "pool"), "2: column op: unknown operation \"pool\""),
        (table("op", "matmul"), "2: the header has no column m"),
        (table("pad", "causal"), "2: column pad: expected one number, two"),
        (table("layout", "row"), "2: column layout: expected nhwc or nchw"),
        (table("groups", "4"), "2: groups is 4, which does not divide the 6 filters"),
        (table("epilogue", "requant"), "2: a convolution gives f32"),
    ] {
        let message = refusal(&text);
        assert!(message.starts_with(&format!("w, line {start}")), "{message}");
    }
}

#[test]
fn a_new_file_of_misses_takes_both_operations() {
    let path = env::temp_dir().join(format!("tilewright-misses-{}.csv", process::id()));
    let items = Vec::from_iter(workload(SAMPLE).items().iter().rev().cloned());
    items.iter().chain(&items).for_each(|it| table::Journal::new(&path).add(it).unwrap());
    let written = fs::read_to_string(&path).unwrap();
    fs::write(&path, "m,n,k\n").unwrap();
    let refused = table::Journal::new(&path).add(&items[1]);
    fs::remove_file(path).unwrap();
    assert_eq!(workload(&written).items(), items);
    assert!(refused.unwrap_err().to_string().ends_with("its columns cannot express the problem"));
}

#[test]
fn an_argument_may_be_a_convolution() {
    let outcome = |argument| match Workload::read([argument], drop) {
        Ok(workload) => workload.items()[0].name.clone(),
        Err(error) => error.cause.to_string(),
    };
    let line = "conv 64x56x56 filters=64 kernel=3";
    assert_eq!(outcome(line), "conv_64x56x56_f64_k3");
    assert!(!source::is_file(line.as_ref()) && source::is_file("conv layers.csv".as_ref()));
    assert_eq!(outcome("conv 64x56x56"), "conv needs filters");
    assert!(outcome("conv").contains("a convolution is one argument"));
    assert!(outcome("conv layers.csv").starts_with("no such file; a workload is"));
}

#[test]
fn a_framework_s_titles_and_pads_read_and_one_side_of_a_window_is_refused() {
    let titles = "Layer Type,batch_size,data_format,strides,padding";
    let same = "1: conv 2x4x8x9 filters=6 kernel=3 stride=2 pad=0x1x1x1 layout=nchw";
    assert_eq!(problems(&table(titles, "Conv2D,2,channels_first,2,same")), [same]);
    assert_eq!(problems(&table("padding", "VALID")), [PLAIN]);
    assert!(refusal(&table("type", "MaxPool2d")).contains("unknown operation"));
    assert!(refusal(&table("stride_h,stride_w", "2,2")).contains("all sides in one column stride"));
    assert!(refusal(&table("dtype", "fp16")).contains("always f32"));
}

#[test]
fn a_table_of_products_ignores_a_framework_s_titles() {
    let text = "m,n,k,padding,data_format,stride_h\n2,3,4,8,nchw,2\n";
    let mut warnings = 0;
    let items = format::read(text.as_bytes(), &Place::whole("w"), &mut |_| warnings += 1).unwrap();
    assert_eq!((items[0].problem.to_string().as_str(), warnings), ("2x3x4 f32", 3));
}

#[test]
fn a_default_name_has_no_double_underscore() {
    let workload = workload(&table("epilogue", "clamp(-1:6)+relu6"));
    assert_eq!(workload.items()[0].name, "conv_4x8x9_f6_k3_clamp_m1_6_clamp_0_6");
}
