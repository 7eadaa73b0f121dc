"""The works that the methods paragraph can cite, by the form in which it cites them."""

REFERENCES = {
    "Abadi et al., 2016": "Abadi M, Chu A, Goodfellow I, et al. Deep learning with differential "
    "privacy. ACM CCS 2016, 308–318.",
    "Akiba et al., 2019": "Akiba T, Sano S, Yanase T, et al. Optuna: a next-generation "
    "hyperparameter optimization framework. ACM SIGKDD 2019.",
    "Andrew et al., 2021": "Andrew G, Thakkar O, McMahan B, Ramaswamy S. Differentially private "
    "learning with adaptive clipping. NeurIPS 2021.",
    "Bergstra et al., 2011": "Bergstra J, Bardenet R, Bengio Y, Kégl B. Algorithms for "
    "hyper-parameter optimization. NeurIPS 2011.",
    "Dong et al., 2022": "Dong J, Roth A, Su WJ. Gaussian differential privacy. Journal of the "
    "Royal Statistical Society B 2022;84:3–37.",
    "Doroshenko et al., 2022": "Doroshenko V, Ghazi B, Kamath P, et al. Connect the dots: tighter "
    "discrete approximations of privacy loss distributions. PoPETs 2022;4:552–570.",
    "Dwork et al., 2006": "Dwork C, Kenthapadi K, McSherry F, et al. Our data, ourselves: privacy "
    "via distributed noise generation. EUROCRYPT 2006, 486–503.",
    "Harutyunyan et al., 2019": "Harutyunyan H, Khachatrian H, Kale DC, et al. Multitask learning "
    "and benchmarking with clinical time series data. Scientific Data 2019;6.",
    "Johnson et al., 2016": "Johnson AEW, Pollard TJ, Shen L, et al. MIMIC-III, a freely "
    "accessible critical care database. Scientific Data 2016;3.",
    "Johnson et al., 2023": "Johnson AEW, Bulgarelli L, Shen L, et al. MIMIC-IV, a freely "
    "accessible electronic health record dataset. Scientific Data 2023;10:1.",
    "Mironov, 2017": "Mironov I. Rényi differential privacy. IEEE CSF 2017, 263–275.",
    "Mironov et al., 2019": "Mironov I, Talwar K, Zhang L. Rényi differential privacy of the "
    "sampled Gaussian mechanism. arXiv:1908.10530, 2019.",
    "Mölder et al., 2021": "Mölder F, Jablonski KP, Letcher B, et al. Sustainable data analysis "
    "with Snakemake. F1000Research 2021;10:33.",
    "Papernot and Steinke, 2022": "Papernot N, Steinke T. Hyperparameter tuning with Renyi "
    "differential privacy. ICLR 2022.",
    "Silva et al., 2012": "Silva I, Moody G, Scott DJ, et al. Predicting in-hospital mortality of "
    "ICU patients: the PhysioNet/Computing in Cardiology Challenge 2012. Computing in Cardiology "
    "2012;39:245–248.",
    "Strack et al., 2014": "Strack B, DeShazo JP, Gennings C, et al. Impact of HbA1c measurement "
    "on hospital readmission rates: analysis of 70,000 clinical database patient records. BioMed "
    "Research International 2014:781670.",
    "Yousefpour et al., 2021": "Yousefpour A, Shilov I, Sablayrolles A, et al. Opacus: "
    "user-friendly differential privacy library in PyTorch. arXiv:2109.12298, 2021.",
}

_MIMIC3 = " (Johnson et al., 2016), prepared as in a published benchmark (Harutyunyan et al., 2019)"
_MIMIC4 = " (Johnson et al., 2023), prepared after a MIMIC-III benchmark (Harutyunyan et al., 2019)"
# What follows the data's name, for the sources that have a paper.
SOURCES = {
    "mimic3": _MIMIC3,
    "mimic3_demo": _MIMIC3,
    "benchmark": _MIMIC3,
    "mimic4": _MIMIC4,
    "mimic4_demo": _MIMIC4,
    "physionet2012": " (Silva et al., 2012)",
    "diabetes130": " (Strack et al., 2014)",
}
