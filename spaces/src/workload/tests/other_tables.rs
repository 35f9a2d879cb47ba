//! Tables that other tools wrote, and files that are no workload.

use super::*;

pub const SAMPLE: &str = include_str!("samples/table.md");

/// One product, with these further columns.
fn table(titles: &str, cells: &str) -> String {
    format!("m,n,k,{titles}\n2,3,4,{cells}\n")
}

#[test]
fn the_usual_titles_read() {
    for title in ["batch_count", "BatchCount", "Batch Size", "num_batches", "B"] {
        assert_eq!(problems(&table(title, "6")), ["1: 6x2x3x4 f32"], "{title}");
    }
    for (titles, cells, expected) in [
        ("a_t,Transpose B", "TRUE,CblasTrans", "f32 trans_a trans_b"),
        ("op_a,op_b", "CUBLAS_OP_N,C", "f32 trans_b"),
        ("trans_a,trans_b", "NO_TRANS,TRANS", "f32 trans_b"),
        ("ldd,stride_d", "3,6", "f32"),
        ("a_type,b_type,c_type,d_type,ldc,ldd", "i8_r,i8_r,i32_r,i32_r,9,9", "i8 ldc=9"),
        ("type", "fp64", "f64"),
        ("activation,use_bias", "ReLU,True", "f32 bias+relu"),
        ("activation,bias", "linear,0", "f32"),
    ] {
        assert_eq!(problems(&table(titles, cells)), [format!("1: 2x3x4 {expected}")], "{titles}");
    }
    assert_eq!(problems(&table("order", "ColMajor")), ["1: 3x2x4 f32"]);
}

#[test]
fn the_usual_types_read() {
    let with = |title, cell| problems(&table(title, cell)).concat().replace("1: 2x3x4 ", "");
    for cell in ["torch.bfloat16", "BFloat16", "bf16_r", "CUDA_R_16BF", "at::BFloat16"] {
        assert_eq!(with("b_dtype", cell), "f32 b_dtype=bf16", "{cell}");
    }
    for cell in [
        "D",
        "real*8",
        "real(kind=8)",
        "double precision",
        "<class 'numpy.float64'>",
        "DT_DOUBLE",
        "tensor(double)",
    ] {
        assert_eq!(with("dtype", cell), "f64", "{cell}");
    }
    assert_eq!(with("dtype", "uint8_t"), "u8 b_dtype=i8");
    assert!(refusal(&table("dtype", "u8:s8:f32")).contains("unknown type"));
    assert!(refusal(&table("dtype", "f8_r")).contains("unknown type \"f8_r\""));
    assert!(refusal(&table("routine", "ZGEMM")).contains("column routine: unknown type \"ZGEMM\""));
}

#[test]
fn a_column_that_could_change_the_product_is_read_refused_or_named_as_such() {
    for (titles, cells, cause) in [
        (
            "out_dtype",
            "f16",
            "column out_dtype: expected the type that dtype and the epilogue give C",
        ),
        ("ldc,ldd", "3,4", "column ldd: expected the same as ldc"),
        ("trans_b,layout", "0,NT", "column layout: expected the same as trans_a and trans_b"),
        (
            "batch_size,batch_count",
            "1,2",
            "column batch twice, as \"batch_size\" and \"batch_count\"",
        ),
    ] {
        assert!(refusal(&table(titles, cells)).contains(cause), "{titles}");
    }
    for (titles, cells, said) in [
        (
            "batch,batch_size",
            "1,8",
            "\"batch_size\" may change the product, but batch was read in its place",
        ),
        (
            "num_heads",
            "8",
            "\"num_heads\" may change the product, but was not read; ours for that is batch",
        ),
        ("A,B", "f16:row,f16:row", "\"B\" may change the product"),
        (
            "activation",
            "tanh\n2,3,4,tanh",
            "\"tanh\" in column \"activation\" may change the product",
        ),
        ("precision", "tf32", "\"tf32\" in column \"precision\" may change the product"),
        ("dt", "u8:s8:f32", "may change the product, but was not read; ours for that is dtype"),
        ("op", "NT", "ours for that is trans_a"),
        ("order", "F", "ours for that is layout"),
        ("type", "D", "ignored column \"type\""),
        ("type", "attention", "ignored column \"type\""),
    ] {
        let (found, warnings) = read(table(titles, cells)).unwrap();
        assert!(found.concat().ends_with(": 2x3x4 f32"), "{titles}");
        assert_eq!(warnings.iter().filter(|it| it.contains(said)).count(), 1, "{warnings:?}");
    }
}

#[test]
fn dataframes_have_their_own_empty_cells() {
    let r = "\"\",\"name\",\"m\",\"n\",\"k\",\"lda\",\"dtype\",\"trans_b\"\n\"1\",NA,2,3,4,NA,NA,TRUE\n";
    let pandas =
        ",m,n,k,batch,alpha,epilogue,trans_b,weight\n0,2.0,3.0,4.0,NaN,nan,None,1.0,<NA>\n";
    for text in [r, pandas] {
        let items = format::read(text.as_bytes(), &Place::whole("w"), &mut |it| panic!("{it}"));
        assert_eq!(items.unwrap(), [Item::new("", "2x3x4 trans_b".parse().unwrap())]);
    }
    assert!(refusal("m,n,k\n2,NA,4").ends_with("column n: a size is required"));
}

#[test]
fn markdown_and_aligned_text_read() {
    let expected = ["1: 40x56x72 f32", "1: 8x1024x16 f32 trans_b"];
    assert_eq!(problems(SAMPLE), expected);
    assert_eq!(problems("```csv\nm,n,k\n40,56,72\n```"), expected[..1]);
    let grid = "+--+--+--+\n m | n | k | trans_b\n---+---+---\n40|56|72|\n8|1024|16|t\n+==+==+==+";
    assert_eq!(problems(grid), expected);
    assert_eq!(
        problems("  m     n   k trans_b\n 40    56  72      NA\n  8  1024  16   1"),
        expected
    );
    assert!(refusal("m n k lda ldb\n2 3 4 9").contains("write NA for an empty one"));
}

#[test]
fn a_table_that_looks_column_major_must_say_what_it_is() {
    let blas = "transA,transB,M,N,K,alpha,lda,beta,ldb,ldc\nN,N,640,96,320,1,640,0,320,640";
    assert!(
        refusal(blas)
            .contains("look column-major, as in a call of Fortran's BLAS; add a column layout")
    );
    let stated = |layout| blas.replace("ldc\n", "ldc,layout\n") + "," + layout;
    assert_eq!(problems(&stated("column")), ["1: 96x640x320 f32"]);
    assert_eq!(problems(&stated("row")), ["1: 640x96x320 f32 lda=640 ldb=320 ldc=640"]);
    assert!(
        refusal(&table("lda,ldb,ldc", "2,4,2"))
            .contains("4 elements; if it is a column-major call")
    );

    // A head of an attention layer has such leading dimensions too.
    let head = "m,n,k,lda,ldb,ldc\n512,64,512,512,512,512";
    for doubtful in [head, &blas.replace("0,320,640", "0,999,999")] {
        assert!(read(doubtful).unwrap().1[0].contains("read as row-major, though it may be"));
    }
    let written =
        Workload::new(format::read(head.as_bytes(), &Place::whole("w"), &mut drop).unwrap())
            .to_csv();
    assert_eq!(problems(&written), ["1: 512x64x512 f32 ldb=512 ldc=512"]);
    assert_eq!(problems(&table("transA,lda,ldb,ldc", "N,4,3,3")), ["1: 2x3x4 f32"]);
}

#[test]
fn a_row_that_is_spelt_as_a_call_is_read_with_a_warning() {
    for (titles, cells, expected) in [
        ("layout", "TN", "f32 trans_a"),
        ("trans", "nt", "f32 trans_b"),
        ("transa,transb", "N,T", "f32 trans_b"),
        ("function", "cblas_dgemm", "f64"),
    ] {
        let (found, warnings) = read(table(titles, cells)).unwrap();
        assert_eq!(found, [format!("1: 2x3x4 {expected}")]);
        assert!(warnings.concat().contains("read as row-major, though it may be"), "{titles}");
    }
}

#[test]
fn each_table_of_a_page_has_its_own_header() {
    let page = "M | N | K | time\n--|--|--|--\n1 | 4,096 | 3 | 4\n\nAnd batched:\n\nk | m | n | batch\n6|4|5|7";
    assert_eq!(read(page).unwrap().0, ["1: 1x4096x3 f32", "1: 7x4x5x6 f32"]);
    let folder = tempfile::tempdir().unwrap();
    let (path, item) = (folder.path().join("misses"), Item::new("", Problem::new(2, 8, 9)));
    std::fs::write(&path, page).unwrap();
    table::Journal::new(&path).add(&item).unwrap();
    assert_eq!(Workload::read([path], drop).unwrap().items().last(), Some(&item));
}

#[test]
fn an_unknown_format_is_called_that() {
    for text in [
        "mkldnn_verbose,exec,inner_product,gemm:blas,forward_inference,fsrc:nc,,mb3ic200oc12,0.5",
        "Validator,PT_VERSION,2.5.0\nGemmTunableOp_float_TN,tn_120_56_24,Default,0.5",
        "./rocblas-bench -f gemm -r f32_r -m 64 -n 64 -k 64",
        "[{\"m\": 1, \"n\": 2, \"k\": 3}]",
        "name,type,size\na,b,1",
    ] {
        let message = refusal(text);
        assert!(
            message.starts_with("w: its format is not known") && message.contains("MLIR"),
            "{message}"
        );
    }
}
