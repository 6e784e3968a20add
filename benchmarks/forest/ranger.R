# Print ranger's best CPU seconds to fit and predict: Rscript ranger.R FOLDER N_FEATURES N_TREES
library(ranger)
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name, width) {
  path <- file.path(arguments[1], name)
  values <- readBin(path, "numeric", n = file.size(path) / 4, size = 4)
  matrix(values, ncol = width, byrow = TRUE, dimnames = list(NULL, paste0("x", seq_len(width))))
}
X <- read("X", as.integer(arguments[2]))
X_test <- read("X_test", ncol(X))
y <- factor(read("y", 1))
times <- c()
while (length(times) < 5 && sum(times) < 1) {
  used <- system.time({
    forest <- ranger(x = X, y = y, num.trees = as.integer(arguments[3]), min.node.size = 1,
                     oob.error = FALSE, num.threads = 1, verbose = FALSE, seed = 1)
    predict(forest, X_test, num.threads = 1, verbose = FALSE)
  })
  times <- c(times, used[["user.self"]] + used[["sys.self"]])
}
cat(min(times), "\n")
