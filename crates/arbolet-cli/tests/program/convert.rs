use crate::Folder;

#[test]
fn a_converted_model_predicts_the_same_from_names() {
    let folder = Folder::new();
    folder.run("convert lightgbm.txt model.arb");
    folder.run("convert xgboost.json model.arb");
    assert_eq!(folder.run("predict model.arb flats.csv"), folder.read("xgboost.expected"));
}

#[test]
fn no_file_is_harmed() {
    let folder = Folder::new();
    folder.run("convert xgboost.json model.arb");
    let (original, n_files) = (folder.read("xgboost.json"), folder.n_files());
    folder.fails("convert flats.csv model.arb", "flats.csv: ");
    folder.fails("convert model.arb model.arb", "also an input");
    folder.fails("convert model.arb xgboost.json", "xgboost.json: the file exists");
    assert_eq!((folder.read("xgboost.json"), folder.n_files()), (original, n_files));
    assert_eq!(folder.run("predict model.arb flats.csv"), folder.read("xgboost.expected"));
}
