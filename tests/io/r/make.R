# Writes the R files beside this script. The classes have phyloseq's slots, so base R is enough.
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
