# Writes survival_references.json: Rscript make_survival_references.R, with survival, cmprsk and jsonlite.
# The data are simulated, with many ties in time and in risk.
library(survival)
set.seed(1)
n <- 240
x <- round(rnorm(n), 1)
latent <- cbind(rexp(n, 0.07), rexp(n, 0.08 * exp(x)), rexp(n, 0.04))
d <- data.frame(x, time = floor(apply(latent, 1, min)), status = apply(latent, 1, which.min) - 1)
d$subject <- rep(seq_len(n / 3), each = 3)
d$value <- round(d$x + rnorm(n))
horizon <- 6
event <- Surv(d$time, d$status == 1)

harrell <- concordance(event ~ x, d, reverse = TRUE, cluster = subject)
uno <- concordance(event ~ x, d, reverse = TRUE, timewt = "n/G2", ymax = horizon)
km <- summary(survfit(event ~ 1, d), times = horizon)
aj <- summary(survfit(Surv(time, factor(status)) ~ 1, d, cluster = subject), times = horizon)
weights <- as.vector(rttright(Surv(time, status == 1) ~ 1, d, times = horizon, renorm = FALSE))
cox <- coxph(event ~ x, d, ties = "efron")
risk <- 1 - as.vector(summary(survfit(cox, newdata = d), times = horizon)$surv)
case <- d$status == 1 & d$time <= horizon
line <- suppressWarnings(glm(case ~ qlogis(risk), binomial, weights = weights, epsilon = 1e-12))

jsonlite::write_json(list(
  data = d, horizon = horizon, risk = risk,
  harrell = harrell$concordance, harrell_error = sqrt(harrell$var), uno = uno$concordance,
  kaplan_meier = km$surv, greenwood = km$std.err, at_risk = km$n.risk,
  aalen_johansen = aj$pstate[, 2], aalen_johansen_error = aj$std.err[, 2],
  cuminc = cmprsk::timepoints(cmprsk::cuminc(d$time, d$status), horizon)$est[1],
  weights = weights, cox = unname(coef(cox)), brier = brier(cox, times = horizon, efron = TRUE)$brier,
  auroc = concordance(case[weights > 0] ~ risk[weights > 0], weights = weights[weights > 0])$concordance,
  calibration_slope = unname(coef(line)[2]), spearman = cor(d$x, d$value, method = "spearman")
), "survival_references.json", digits = 13, auto_unbox = TRUE, dataframe = "columns")
