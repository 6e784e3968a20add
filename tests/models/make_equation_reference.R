# Writes equation_reference.json: Rscript tests/models/make_equation_reference.R
# The data are simulated. The spline terms are built here from the textbook formula, on the stated knots.
library(survival)
set.seed(4)
n <- 240
subject <- rep(seq_len(n / 2), each = 2)
age <- round(rnorm(n, 60, 12), 2)
marker <- round(rlnorm(n), 3)
stage <- sample(0:2, n, TRUE, c(0.5, 0.3, 0.2))
risk <- 0.002 * (age - 55)^2 + 0.6 * log(marker) + 0.5 * stage + rnorm(n / 2, 0, 0.8)[subject] - 0.8
data <- data.frame(subject, age, marker, stage,
  ill = rbinom(n, 1, plogis(risk)), amount = round(40 + 6 * risk + rnorm(n, 0, 5), 2),
  time = ceiling(rexp(n, exp(risk) / 12)), event = rbinom(n, 1, 0.75)
)
knots <- list(age = c(41.0, 55.0, 65.0, 80.0), marker = c(0.2, 0.66, 1.4, 4.2))

rcs <- function(x, k) {
  m <- length(k)
  cube <- function(at) pmax(x - at, 0)^3
  sapply(k[1:(m - 2)], function(at) {
    (cube(at) - (cube(k[m - 1]) * (k[m] - at) - cube(k[m]) * (k[m - 1] - at)) / (k[m] - k[m - 1])) / (k[m] - k[1])^2
  })
}
X <- unname(cbind(age, marker, rcs(age, knots$age), rcs(marker, knots$marker), stage == 1, stage == 2))
rows <- function(fit, limits) unname(cbind(coef(fit), limits))
by_subject <- function(fit, bread) {
  pulls <- rowsum(model.matrix(fit) * residuals(fit, "response"), subject)
  unname(sqrt(diag(bread %*% crossprod(pulls) %*% bread)))
}

logistic <- glm(data$ill ~ X, binomial, control = glm.control(1e-14, 100))
logistic <- update(logistic, start = coef(logistic)) # glm takes its weights from the step before the last
linear <- lm(data$amount ~ X)
cox <- coxph(Surv(time, event) ~ X, data, control = coxph.control(1e-12, 1e-13, 100))
robust <- update(cox, cluster = subject)
baseline <- summary(survfit(cox, data.frame(X = I(X[1:5, ]))), times = 6)$surv

jsonlite::write_json(list(
  data = as.list(data), knots = knots,
  logistic = list(intervals = rows(logistic, confint.default(logistic)), by_subject = by_subject(logistic, vcov(logistic))),
  linear = list(intervals = rows(linear, confint(linear)), by_subject = by_subject(linear, summary(linear)$cov.unscaled)),
  cox = list(intervals = rows(cox, confint(cox)), by_subject = unname(sqrt(diag(vcov(robust)))), risk_by_6 = 1 - c(baseline))
), "tests/models/equation_reference.json", digits = NA)
