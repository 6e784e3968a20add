# Writes the R files beside this script. The classes have phyloseq's slots, so that package is not needed.
setClass("otu_table", contains = "matrix", slots = c(taxa_are_rows = "logical"))
setClass("taxonomyTable", contains = "matrix")
setClass("sample_data", contains = "data.frame")
setClass("phyloseq", slots = c(otu_table = "ANY", tax_table = "ANY", sam_data = "ANY", phy_tree = "ANY"))

ids <- c("007", "S2", "S3")
counts <- matrix(c(5L, 0L, 2L, 1L, 7L, 3L), 3, dimnames = list(ids, c("ASV1", "ASV2")))
ranks <- matrix(c("Bacteria", "Bacteria", "Firmicutes", NA), 2, dimnames = list(colnames(counts), c("Kingdom", "Phylum")))
samples <- data.frame(
  diagnosis = factor(c("case", "control", "case")), age = c(30L, NA, 52L),
  seen = as.Date("2024-01-31") + 0:2, row.names = ids
)[3:1, ]
bundle <- function(table, taxa_are_rows) {
  new("phyloseq",
    otu_table = new("otu_table", table, taxa_are_rows = taxa_are_rows),
    tax_table = new("taxonomyTable", ranks), sam_data = new("sample_data", samples), phy_tree = NULL
  )
}

saveRDS(bundle(counts, FALSE), "phyloseq.rds")
physeq <- bundle(t(counts), TRUE)
save(physeq, ids, file = "phyloseq.rda", compress = "xz")
saveRDS(samples, "samples.rds")
colnames(counts) <- c(strrep("ACGT", 12), strrep("TTGA", 12))
saveRDS(counts, "seqtab.rds")

# SummarizedExperiment's own classes. TreeSummarizedExperiment extends SingleCellExperiment with trees.
library(SingleCellExperiment)
colnames(counts) <- rownames(ranks)
about <- DataFrame(samples[ids, ], site = Rle(c("a", "a", "b")))
saveRDS(
  SummarizedExperiment(list(logged = log1p(t(counts)), counts = t(counts)), rowData = ranks, colData = about),
  "experiment.rds"
)
sparse <- Matrix::Matrix(t(counts), sparse = TRUE)
ranged <- SingleCellExperiment(list(relative_abundance = sparse), rowData = ranks, colData = about)
saveRDS(list(study.relative_abundance = ranged), "ranged.rds")
saveRDS(sparse, "sparse.rds")
saveRDS(as(sparse, "TsparseMatrix"), "triplets.rds")

# Integer row names, a factor of numbers, Latin-1, and 64-bit integers.
saveRDS(data.frame(
  clinic = factor(c(30, 1, 30)), sex = iconv(c("M\u00e4nnlich", "Weiblich", NA), "UTF-8", "latin1"),
  reads = bit64::as.integer64(c("3000000000", NA, "-5")),
  patient_id = bit64::as.integer64(c("9007199254740993", "9007199254740995", "7")),
  row.names = c(3L, 1L, 20L)
), "types.rds")
