# Print ranger's CPU seconds to fit and predict, then its predictions:
# Rscript ranger_outcomes.R FOLDER N_FEATURES N_TREES MTRY LEAF
library(ranger)
arguments <- commandArgs(trailingOnly = TRUE)
counts <- as.integer(arguments[-1])
read <- function(name, width) {
  path <- file.path(arguments[1], name)
  values <- readBin(path, "numeric", n = file.size(path) / 8)
  matrix(values, ncol = width, byrow = TRUE, dimnames = list(NULL, paste0("x", seq_len(width))))
}
X <- read("X", counts[1])
X_test <- read("X_test", counts[1])
y <- read("y", file.size(file.path(arguments[1], "y")) / 8 / nrow(X))
y <- if (ncol(y) == 2) survival::Surv(y[, 2], y[, 1]) else y[, 1]
used <- system.time({
  forest <- ranger(x = X, y = y, num.trees = counts[2], mtry = counts[3], min.bucket = counts[4],
                   min.node.size = 2 * counts[4] - 1, oob.error = FALSE, num.threads = 1, verbose = FALSE, seed = 1)
  predicted <- predict(forest, X_test, num.threads = 1, verbose = FALSE)
})
cat(used[["user.self"]] + used[["sys.self"]], if (is.matrix(y)) rowSums(predicted$chf) else predicted$predictions)
