//! CSV workloads: tidy, untidy and wrong.

use super::*;

fn read_bytes(bytes: &[u8]) -> (Result<Vec<Item>, WorkloadError>, Vec<String>) {
    let mut warnings = Vec::new();
    let items = read(bytes, &Place::whole("w.csv"), &mut |w| warnings.push(w.to_string()));
    (items, warnings)
}

fn items(text: &str) -> Vec<Item> {
    read_bytes(text.as_bytes()).0.unwrap()
}

#[test]
fn every_column_is_read_and_written() {
    let text = "name,batch,m,n,k,trans_a,trans_b,lda,ldb,ldc,stride_a,stride_b,stride_c,\
                dtype,b_dtype,const_b,b_scale,accumulate,epilogue,weight,alpha,beta\n\
                fc,2,1..8,4,5,1,1,9,6,7,50,0,60,f32,i8,1,const,1,bias+clamp(0:6),2.5,-0.5,1\n";
    let read = items(text);
    assert_eq!(
        read[0].problem.to_string(),
        "2x1..8x4x5 f32 b_dtype=i8 trans_a trans_b lda=9 ldb=6 ldc=7 stride_a=50 stride_b=0 \
         stride_c=60 const_b b_scale=const accumulate alpha=-0.5 bias+clamp(0:6)"
    );
    assert_eq!(write(&read, Columns::for_items(&read)), text);
}

#[test]
fn the_columns_of_quantisation_are_written_only_where_needed() {
    let read = items(
        "M;N;K;TransB;ConstB;B DType;B Group;B Zero;Scale DType;A Quant;B Bits\n\
         1;2;70;T;TRUE;UINT4;32,0;yes;torch.float16;Int8;\n\
         1;2;70;0;0;int8;None;0;f32;NONE;7\n",
    );
    let problems = |items: &[Item]| Vec::from_iter(items.iter().map(|it| it.problem.to_string()));
    let expected = [
        "1x2x70 f32 b_dtype=u4 trans_b const_b b_group=32 b_zero scale_dtype=f16 a_quant=i8",
        "1x2x70 f32 b_dtype=i8 b_bits=7",
    ];
    assert_eq!(problems(&read), expected);
    assert_eq!(problems(&items(&write(&read, Columns::for_items(&read)))), expected);
    let plain = items("m,n,k,b_group,b_bits\n1,2,3,none,8\n");
    assert!(write(&plain, Columns::for_items(&plain)).contains(",weight\n"));
}

#[test]
fn a_wrong_cell_of_quantisation_lists_only_what_its_column_takes() {
    for (column, cell, expected) in [
        ("a_quant", "true", "expected none or i8"),
        ("scale_dtype", "real16", "expected f32 or f16"),
        ("b_group", "-1", "one scale for each column is b_scale"),
    ] {
        let text = format!("m,n,k,{column}\n1,2,3,{cell}\n");
        let error = read_bytes(text.as_bytes()).0.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn untidy_files_read_like_a_clean_one() {
    let clean = items("name,m,n,k,dtype,trans_b\nfc,1,1024,3,f64,1\n");
    let untidy = [
        "\u{feff}Name;M;N;K;DType;Trans B\r\n;;;;;\r\nfc;1;1024,0;3;float64;TRUE\r\n",
        "My \"model, v2\n\nk\tn\tm\ttransB\tname\tdtype\n3\t1024\t1\tyes\tfc\tFP64",
        "sep=,\rname, m, n, k, dtype, trans_b,,\r \"fc\", 1,\"1,024\", 3, torch.float64, T,,\r",
        "# a note\n,name,m,n,k,dtype,trans_b,lda\n# another\n0,fc,1,1024,3,double,1\n",
    ];
    for text in untidy {
        assert_eq!(items(text), clean, "{text:?}");
    }
    let utf16 = untidy[0].encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(read_bytes(&utf16).0.unwrap(), clean);
}

#[test]
fn a_column_major_row_is_the_product_with_its_operands_exchanged() {
    let header = "layout;m;n;k;transA;lda;ldb;ldc;alpha;beta;epilogue;const_b\n";
    let problem = |row| items(&format!("{header}{row}"))[0].problem.to_string();
    let expected = "3x2x4 f32 trans_b lda=? ldb=7 alpha=-1.5 beta=? scale_m+relu";
    assert_eq!(problem("column;2;3;4;T;7;?;2;-1,5;?;scale_n+relu"), expected);
    assert_eq!(problem("CblasColMajor;2;3;4;T;7;?;;−1.5D0;?;scale_n+relu"), expected);
    assert_eq!(problem("Row-major;2;3;4"), "2x3x4 f32");
    for (row, cause) in [
        ("column;2;3;4;;;;;;;bias", "cannot have bias"),
        ("column;2;3;4;;;;;;;;1", "cannot have const_b"),
        ("column;2;3;4;;1", "with A and B exchanged, ldb is 1"),
        ("c;2;3;4", "column layout: expected row or column"),
        ("row;2;3;4;;;;;--1", "column alpha: expected a number or ?"),
    ] {
        let error = read_bytes(format!("{header}{row}").as_bytes()).0.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn two_betas_are_refused() {
    let error = read_bytes(b"m,n,k,beta,accumulate\n2,3,4,0,1\n").0.unwrap_err().to_string();
    assert!(error.ends_with("accumulate is a beta of 1, but beta is 0"), "{error}");
}

#[test]
fn b_dtype_may_come_before_dtype() {
    let problem = &items("b_dtype,dtype,m,n,k\ni8,f32,1,1,1")[0].problem;
    assert_eq!(problem.to_string(), "1x1x1 f32 b_dtype=i8");
}

#[test]
fn whatever_is_left_out_is_named() {
    let text = "name,m,n,k,wieght,notes\na,1,2,3\n#b,1,2,3\nname,m,n,k,wieght,notes\nTotal,,,,9\n";
    let (items, warnings) = read_bytes(text.as_bytes());
    assert_eq!(items.unwrap().len(), 1);
    let expected = [
        r#"w.csv, line 1: ignored column "wieght"; did you mean weight?"#,
        r#"w.csv, line 1: ignored column "notes""#,
        "w.csv, line 3: skipped a row that starts with #",
        "w.csv, line 5: skipped a row without m, n and k",
    ];
    assert_eq!(warnings, expected);
}

#[test]
fn a_row_of_totals_is_no_problem() {
    let count = |last: &str| items(&format!("name,m,n,k\na,1,2,3\nb,4,5,6\n{last}")).len();
    assert_eq!(["Total,5,7,9", "total,5,7,8", "c,5,7,9"].map(count), [2, 3, 3]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    let cases = [
        ("", "w.csv: there are no problems in it"),
        ("m,n,k\n", "w.csv: there are no problems in it"),
        ("1,2,3\n", "w.csv: no header names the columns m, n and k"),
        ("PK\0\0", "w.csv: this is not a text file"),
        ("title\nname,m,n\n", "w.csv, line 2: the header has no column k"),
        ("m,n,k,M\n", "w.csv, line 1: the header has column m twice"),
        ("m,n,k\r\n\r\n\r\n1,-2,3\r\n", r#"w.csv, line 4: column n: "-2" is not a size"#),
        ("m,n,k\n1,2,3\n1,2\n", "w.csv, line 3: column k: a size is required"),
        ("m,n,k\n1,024,2,3\n", "w.csv, line 2: the row has 4 cells, but the header has 3"),
        ("m,n,k,name\n1,2,3,\"a\n4,5,6,b\n", "w.csv, line 2: a quote is never closed"),
        ("m,n,k,dtype\n1,2,3,c64\n", r#"w.csv, line 2: column dtype: unknown type "c64""#),
        ("m,n,k,weight\n1,2,3,inf\n", "w.csv, line 2: column weight: expected a number above 0"),
        ("m,n,k,lda\n1,2,3,2\n", "w.csv, line 2: lda is 2, but a stored row has 3 elements"),
    ];
    for (text, start) in cases {
        let message = read_bytes(text.as_bytes()).0.unwrap_err().to_string();
        assert!(message.starts_with(start), "{text:?} gave {message}");
    }
}

#[test]
fn an_endless_file_is_refused() {
    let error = read(std::io::repeat(b'1'), &Place::whole("w.csv"), &mut drop).unwrap_err();
    assert!(matches!(*error.cause, Cause::TooLong(_)));
}
