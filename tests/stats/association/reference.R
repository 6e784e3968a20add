# Writes reference.json: a small simulated study, with what lmerTest, coxph and lm make of it.
suppressMessages({library(lmerTest); library(survival)})
set.seed(4)
subject <- rep(1:24, sample(1:5, 24, replace = TRUE))
n <- length(subject)
d <- data.frame(subject, case = subject %% 2, flare = rbinom(n, 1, 0.4), age = round(rnorm(n), 2))
d$y <- round(rnorm(24)[subject] + 0.8 * d$case + 0.5 * d$flare + 0.3 * d$age + rnorm(n), 3)
d$y[c(3, 10, 11)] <- NA
d$time <- ceiling(10 * rexp(n, exp(0.3 * ifelse(is.na(d$y), 0, d$y))))
d$event <- rbinom(n, 1, 0.7)
mixed <- function(term) {
  unname(coef(summary(lmer(reformulate(c("age", term, "(1 | subject)"), "y"), d)))[term, c(1, 2, 3, 5)])
}
known <- d[!is.na(d$y), ]
cox <- coxph(Surv(time, event) ~ age + scale(y), known, ties = "breslow", cluster = subject)
writeLines(jsonlite::toJSON(list(
  data = as.list(d), case = mixed("case"), flare = mixed("flare"),
  plain = unname(coef(summary(lm(y ~ age + case, d)))["case", c(1, 2, 4)]),
  cox = c(coef(cox)[[2]], sqrt(c(cox$naive.var[2, 2], cox$var[2, 2]))),
  martingale = unname(residuals(coxph(Surv(time, event) ~ age, d, ties = "breslow")))
), digits = 8, na = "null"), "reference.json")
